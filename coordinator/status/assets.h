/* assets.h: the files of page/, which are part of the program. They hold nothing about the cluster. */
#pragma once
#include "base/bytes.h"

typedef struct {
    const char *path, *type;
    const char *text;
} nh_asset;

const nh_asset *nh_asset_find(const char *path); /* NULL if there is none. */
