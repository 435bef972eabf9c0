/* Reading the kernel's text files in /proc and /sys. Paths are printf formats. */
#pragma once

#include "src/base/vector.h"

/* The whole file as a string to free, or NULL with errno set. */
char *file_read(const char *format, ...) PRINTF(1, 2);

/* The same of one that is open, from where it stands. */
char *file_read_on(int fd);

/* The number that the file begins with, or `otherwise`. */
int64_t file_read_number(int64_t otherwise, const char *format, ...) PRINTF(2, 3);

FILE *file_open(const char *format, ...) PRINTF(1, 2);

/* Appends the numbers among a directory's names: the pids in /proc, the tids in /proc/PID/task. */
bool file_list_ids(id_vector *ids, const char *format, ...) PRINTF(2, 3);

/* Appends a directory's names in their natural order, but for those that start with a dot. */
void file_list_names(string_vector *names, const char *format, ...) PRINTF(2, 3);

/* What follows "NAME:" in the text of a file like /proc/PID/status, or "". */
const char *status_field(const char *status, const char *name);

/* Where large temporary files go: TMPDIR, or /var/tmp, which unlike /tmp is seldom in memory. */
const char *file_temporary_folder(void);
