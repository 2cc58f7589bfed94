"""Datasets: reading every format into one table of pairs, decoding images, and writing edited copies."""

from seensaid.data.dataset import Dataset
from seensaid.data.images import ImageFault, decode_image
from seensaid.data.options import ReadArguments, ReadOptions
from seensaid.data.protection import refuse_overwriting
from seensaid.data.reading import DataSource, read_dataset
from seensaid.data.shards import Shard, Shards, list_shards, read_shards
from seensaid.data.split_names import SplitRole, split_role
from seensaid.data.writing import check_destination, write_dataset

__all__ = [
    "DataSource",
    "Dataset",
    "ImageFault",
    "ReadArguments",
    "ReadOptions",
    "Shard",
    "Shards",
    "SplitRole",
    "check_destination",
    "decode_image",
    "list_shards",
    "read_dataset",
    "read_shards",
    "refuse_overwriting",
    "split_role",
    "write_dataset",
]
