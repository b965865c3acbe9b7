/* libpq.h: libpq, loaded on first use. With all that it links, it takes longer to load than a small job to run. */
#pragma once
#include "base/error.h"
#include <libpq-fe.h>

// clang-format off
#define NH_LIBPQ_FUNCTIONS(X) \
    X(backendPID) \
    X(cancel) X(clear) X(cmdTuples) X(connectdb) X(connectionNeedsPassword) X(conninfo) X(conninfoFree) \
    X(conninfoParse) X(consumeInput) X(enterPipelineMode) X(errorMessage) X(exitPipelineMode) X(finish) X(flush) \
    X(fmod) X(fname) X(freeCancel) X(freemem) X(ftype) X(getCancel) X(getCopyData) X(getResult) X(getisnull) \
    X(getvalue) X(host) X(hostaddr) X(isBusy) X(nfields) X(ntuples) X(parameterStatus) X(pass) X(pipelineStatus) \
    X(pipelineSync) X(port) X(putCopyData) X(putCopyEnd) X(resultErrorField) X(resultStatus) X(sendDescribePrepared) \
    X(sendPrepare) X(sendQuery) X(sendQueryParams) X(serverVersion) X(setNoticeProcessor) X(setnonblocking) \
    X(socket) X(sslInUse) X(status) X(transactionStatus)
// clang-format on

/* nh_pq.clear is PQclear, and so on. */
typedef struct {
#define NH_LIBPQ_FIELD(name) __typeof__(PQ##name) *(name);
    NH_LIBPQ_FUNCTIONS(NH_LIBPQ_FIELD)
#undef NH_LIBPQ_FIELD
} nh_libpq;
extern nh_libpq nh_pq;

/* Any thread. Whoever has a connection need not call it. */
NH_MUST_USE nh_status nh_libpq_load(nh_error *err);
