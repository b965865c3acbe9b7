nh_program(nh-worker SOURCES main/main.c LIBRARIES nh_worker)
