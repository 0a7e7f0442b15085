/* A recording that --keep left in pieces: NAME.wwt, and then NAME.wwt.N by rising number. */
#ifndef WHYWAIT_LOAD_WWT_PIECES_H
#define WHYWAIT_LOAD_WWT_PIECES_H

#include "base/error.h"
#include "base/text.h"

/* Whether the file is read as a part of another. */
bool is_later_piece(const char *path);

/* It lists the folder. Of many files, first ask whether any may have, which lists it only once. */
bool has_later_pieces(const char *path);
bool may_have_later_pieces(const texts *paths);

/* The descriptor of a temporary file that joins them, or -1. Their process may still be running. */
int pieces_open_joined(const char *path, struct error *err);

/* Makes one file of them, for a process that has ended. If that fails, they stay as they are. */
void pieces_merge(const char *path);

#endif
