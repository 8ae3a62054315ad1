import wick;
