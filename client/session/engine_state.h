/* engine_state.h: what the files of the engine share. */
#pragma once
#include "session/engine.h"
#include "session/kept.h"
#include "session/views.h"

struct nh_engine {
    nh_arena arena;
    nh_planner planner;
    nh_settings settings;
    nh_binder *binder;
    nh_natives *natives;
    nh_runner *runner;
    nh_keeper *keeper;
    nh_disk_caches disk_caches;
    nh_views views;
    nh_tables *tables;
    nh_pushdown pushdown;
    bool only_explains_writes;
};
