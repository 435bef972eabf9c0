/* Reads the kernel's text files and directories in /proc and /sys. Paths are given as printf formats. */
#pragma once

#include "src/base/vector.h"

/* Returns the whole file as a string that the caller frees, or NULL with errno set. */
char *file_read(const char *format, ...) PRINTF(1, 2);

/* Like file_read, but reads an open descriptor from its current offset. */
char *file_read_fd(int fd);

/* Returns the decimal number that the file begins with, or `otherwise` if there is none. */
int64_t file_read_number(int64_t otherwise, const char *format, ...) PRINTF(2, 3);

/* Opens the file for reading. Returns NULL on failure. */
FILE *file_open(const char *format, ...) PRINTF(1, 2);

/* Appends the numeric names in a directory, such as the pids in /proc. Returns false if it cannot be opened. */
bool file_list_ids(id_vector *ids, const char *format, ...) PRINTF(2, 3);

/* Appends the names in a directory in versionsort order, except those that start with a dot. */
void file_list_names(string_vector *names, const char *format, ...) PRINTF(2, 3);

/* Returns what follows "NAME:" in the text of a file like /proc/PID/status, or "" if no line has that name. */
const char *status_field(const char *status, const char *name);

/* Returns the directory for large temporary files: TMPDIR, or /var/tmp, which unlike /tmp is seldom in memory. */
const char *file_temporary_folder(void);
