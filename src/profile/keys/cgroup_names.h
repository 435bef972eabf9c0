/* Tells from the path of a cgroup alone which systemd unit and which container it belongs to. */
#pragma once

#include <stddef.h>

/*
 * Writes the innermost service, scope or other unit of the path, or else its innermost slice, with systemd's escapes
 * undone. Writes "" if there is none.
 */
void cgroup_unit(const char *path, char *name, size_t size);

/* Writes the innermost container as "docker:3f2a1b4c5d6e" or "lxc:web", a pod as "pod:1a2b3c4d", or else "". */
void cgroup_container(const char *path, char *name, size_t size);
