// The interface is a partition, because GCC 15 hides the names that this unit does not export from a partition that
// imports it.
export module wick;

export import :interface;
