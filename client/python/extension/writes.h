/* writes.h: the methods of Engine that change a warehouse. _nohassle.pyi says what each takes and gives. */
#pragma once
#include "engine.h"

NH_MUST_USE nh_status nh_py_save_table(nh_py_turn *turn);
NH_MUST_USE nh_status nh_py_save_jdbc(nh_py_turn *turn);
NH_MUST_USE nh_status nh_py_merge_rows(nh_py_turn *turn);
NH_MUST_USE nh_status nh_py_only_explain_writes(nh_py_turn *turn);
