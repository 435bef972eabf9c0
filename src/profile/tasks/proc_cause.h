/* Reads from /proc what a blocked thread waits for, as BPF would have reported it. Call it on a worker. */
#pragma once

#include "events/bpf/causes.h"
#include "src/base/util.h"

/* `call` is the text of /proc/PID/task/TID/syscall. Returns the name of a RESOURCE_NAMED, to free, or NULL. */
char *proc_cause_read(int32_t pid, int32_t tid, const char *call, bool is_compat, struct wait_cause *cause);
