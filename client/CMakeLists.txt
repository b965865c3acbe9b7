nh_library(query client/query nh_eval)
nh_library(link client/link nh_wire)
# Only link/embedded.c uses these, to start a coordinator and a worker in the job's own process.
target_link_libraries(nh_link PRIVATE nh_coordinator nh_worker)
