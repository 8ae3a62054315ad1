// As in wick itself, the interface is a partition, which the library's other partitions import.
export module wick.distributed;

export import :interface;
