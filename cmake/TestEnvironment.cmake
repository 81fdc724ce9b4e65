# CTest runs this, and every test inherits it: none may use the user's cache.
set(ENV{LATTEN_CACHE_DIR} off)
