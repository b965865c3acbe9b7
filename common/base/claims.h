/* claims.h: lets a later process remove the temporary folders of one that was killed. A claim is a file in TMPDIR,
 * nohassle-XXXXXX.claim, which holds a folder's path and which its owner keeps locked. Claims are only a help: where
 * TMPDIR cannot take one, the work goes on without it. */
#pragma once

typedef struct nh_claim nh_claim;

/* The path is absolute, and its last part has "nohassle-" in it. May give NULL. */
nh_claim *nh_claim_folder(const char *path);
/* Removes the folder and the claim. The claim may be NULL. */
void nh_remove_claimed(const char *path, nh_claim *claim);
/* Removes the folders that this user's dead processes claimed. */
void nh_reclaim_folders(void);
