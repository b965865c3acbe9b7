/* caches.h: what pipelines need of caches on disk. _nohassle.pyi says what each takes and gives. */
#pragma once
#include "engine.h"

NH_MUST_USE nh_status nh_py_find_recipe(nh_py_turn *turn);
/* Those that need no engine. */
extern PyMethodDef nh_py_cache_functions[];
