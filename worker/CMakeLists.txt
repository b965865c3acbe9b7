# The nh-worker program.
