/*
 * The row keys and fields that say which task took a sample, and where: thread, process, cgroup, CPU, socket and host.
 * The *_name_id functions give the ids for matching rows with a baseline.
 */
#pragma once

#include "src/profile/keys/key_context.h"
#include "src/profile/keys/row_key.h"

key_id_function thread_key_id, process_key_id, comm_key_id, cgroup_key_id, cpu_key_id, socket_key_id, host_key_id;
key_id_function thread_key_name_id, process_key_name_id, cgroup_key_name_id;

field_label_function pid_field, tid_field, comm_field, cgroup_field, cpu_field, socket_field, host_field;

/* Returns the socket of a CPU, or NO_ID if it is unknown. */
int32_t socket_of_cpu(struct key_context *context, uint32_t cpu);
field_label_function ppid_field, started_field, duration_field, cmdline_field, unit_field, container_field;
