from seensaid.cli import main

main()
