/* The system calls of this machine: their names, and which argument says what they work on. */
#pragma once

#include "events/bpf/causes.h"
#include "events/bpf/resources.h"

enum syscall_argument {
	ARGUMENT_NONE,
	ARGUMENT_DESCRIPTOR, /* the first is a file descriptor */
	ARGUMENT_FUTEX       /* the first is the address of a futex */
};

/* Returns constant text, or NULL for a number that ptop does not know. */
const char *syscall_name(uint16_t syscall);

enum syscall_argument syscall_argument(uint16_t syscall);

/* Returns where the call has its resource, of which the BPF programs can read more kinds than syscall_argument tells.
 */
enum resource_source syscall_resource_source(uint16_t syscall);
