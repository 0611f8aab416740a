"""Users' C++ on the simulator: the headers that it compiles against, and the Python behind them."""
