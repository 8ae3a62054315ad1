export module wick;

export import :types;
export import :scalar;
export import :device;
export import :array;
export import :expression;
export import :tensor;
export import :any_tensor;
export import :print;

export import :typing;
export import :pointwise;
export import :operators;
export import :functions;
export import :elementary;
export import :apply;
export import :kernel;
export import :factory;
export import :random;
export import :reduce;
export import :scan;
export import :statistics;
export import :groups;
export import :index;
export import :arrange;
export import :sort;
export import :selection;
export import :search;
export import :products;
export import :solvers;
export import :decompositions;

export import :npy;
