"""What an audit stores: findings, issue types, the summary, and a reviewer's decisions."""
