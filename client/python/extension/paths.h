/* paths.h: what a path stands for, as the engine sees it. */
#pragma once
#include "glue.h"

extern PyMethodDef nh_py_path_functions[];
