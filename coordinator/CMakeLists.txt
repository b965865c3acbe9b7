# The nh-coordinator program.
