/* cluster.c: see cluster.h. */
#include "nhctl/cluster.h"
#include "wire/credentials.h"
#include <stdio.h>

nh_status nh_run_cluster_init(const char *folder, nh_error *err) {
    NH_TRY(nh_credentials_create(folder, err));
    printf("Made a cluster's credentials in \"%s\". They last %d years.\n"
           "Whoever has them can run code on the cluster. To add a machine, copy the folder there with scp -rp.\n"
           "\n"
           "On one machine, HOST:  nh-coordinator --listen 'tls+tcp://*:7077' --credentials FOLDER\n"
           "On each machine:       nh-worker --coordinator tls+tcp://HOST:7077 --credentials FOLDER\n"
           "From anywhere:         nhctl sql --coordinator tls+tcp://HOST:7077 --credentials FOLDER 'select 1'\n",
           folder, NH_CREDENTIAL_YEARS);
    return NH_OK;
}
