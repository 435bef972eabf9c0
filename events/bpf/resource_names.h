/* ptop's side of resources.bpf.h: it sets up an object that uses that header, and turns its names into text. */
#pragma once

#include "events/bpf/resources.h"

struct bpf_object;

/* Tells a loaded object where each system call has its resource. Returns 0 or the errno. */
int resource_names_set_up(const struct bpf_object *object);

/* Returns the name of a RESOURCE_NAMED, to free, or NULL if the kernel no longer has it. */
char *resource_names_look_up(const struct bpf_object *object, uint64_t resource);

/* Returns text to free, which is not escaped, or NULL if the value names nothing. */
char *resource_name_text(const struct resource_name *name);
