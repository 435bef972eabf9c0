#include "src/profile/keys/task_keys.h"

#include "src/base/cpus.h"
#include "src/base/file.h"
#include "src/profile/keys/cgroup_names.h"
#include "src/profile/keys/key_context.h"

int32_t socket_of_cpu(struct key_context *context, uint32_t cpu)
{
	const id_vector *const from_file = context->store->config.sockets;

	if (from_file || cpu == NO_CPU)
		return from_file && cpu < from_file->count ? from_file->items[cpu] : NO_ID;
	for (id_vector *const sockets = &context->sockets; sockets->count <= cpu;) {
		const int64_t socket = file_read_number(
			NO_ID, "/sys/devices/system/cpu/cpu%zu/topology/physical_package_id", sockets->count);

		vector_push(sockets, (int32_t)socket);
	}
	return context->sockets.items[cpu];
}

uint64_t thread_key_id(UNUSED struct key_context *context, const struct cell_key *cell,
                       UNUSED const struct sym_location *sym)
{
	return cell->task->names.thread;
}

uint64_t process_key_id(UNUSED struct key_context *context, const struct cell_key *cell,
                        UNUSED const struct sym_location *sym)
{
	return cell->task->names.process;
}

uint64_t comm_key_id(UNUSED struct key_context *context, const struct cell_key *cell,
                     UNUSED const struct sym_location *sym)
{
	return cell->task->comm_id;
}

uint64_t cgroup_key_id(UNUSED struct key_context *context, const struct cell_key *cell,
                       UNUSED const struct sym_location *sym)
{
	return cell->task->names.cgroup;
}

uint64_t cpu_key_id(UNUSED struct key_context *context, const struct cell_key *cell,
                    UNUSED const struct sym_location *sym)
{
	return cell->cpu;
}

uint64_t socket_key_id(struct key_context *context, const struct cell_key *cell, UNUSED const struct sym_location *sym)
{
	return (uint64_t)socket_of_cpu(context, cell->cpu);
}

static const char *host_of(const struct key_context *context, const struct cell_key *cell)
{
	const char *const host = cell->task->names.host ? cell->task->names.host : context->store->config.host;

	return host && *host ? host : "[unknown]";
}

uint64_t host_key_id(struct key_context *context, const struct cell_key *cell, UNUSED const struct sym_location *sym)
{
	return hash_string(0, host_of(context, cell));
}

union label host_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = host_of(context, cell) };
}

/* An entry of key_context.last_labels: the newest label of one thread or process. */
struct last_task {
	uint64_t key, serial; /* KEY_THREAD or KEY_PROCESS, and the serial number of that task */
	const struct task_label *task;
};

static struct last_task task_of(enum row_key key, const struct task_label *task)
{
	return (struct last_task){ key, key == KEY_THREAD ? task->names.thread : task->names.process, task };
}

/* Returns the task's newest name. A renamed task is still one row, so it is matched across runs by that name. */
static const char *last_name(struct key_context *context, enum row_key key, const struct task_label *task)
{
	const struct last_task wanted = task_of(key, task);

	if (!context->last_labels.count) {
		map_init(&context->last_labels, offsetof(struct last_task, task), sizeof(struct last_task));
		vector_for_each(other, &context->store->task_labels.all) {
			const struct last_task tasks[] = { task_of(KEY_THREAD, *other), task_of(KEY_PROCESS, *other) };

			for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
				struct last_task *const last = map_insert(&context->last_labels, &tasks[i], NULL);

				if (!last->task || last->task->age_order < (*other)->age_order)
					last->task = *other;
			}
		}
	}
	if (wanted.serial)
		task = ((const struct last_task *)map_find(&context->last_labels, &wanted))->task;
	return key == KEY_THREAD ? task->names.comm : task->names.process_comm;
}

uint64_t thread_key_name_id(struct key_context *context, const struct cell_key *cell,
                            UNUSED const struct sym_location *sym)
{
	return context->matching == MATCH_ACROSS_RUNS ? hash_string(0, last_name(context, KEY_THREAD, cell->task))
	                                              : cell->task->names.thread;
}

uint64_t process_key_name_id(struct key_context *context, const struct cell_key *cell,
                             UNUSED const struct sym_location *sym)
{
	return context->matching == MATCH_ACROSS_RUNS ? hash_string(0, last_name(context, KEY_PROCESS, cell->task))
	                                              : cell->task->names.process;
}

uint64_t cgroup_key_name_id(struct key_context *context, const struct cell_key *cell,
                            UNUSED const struct sym_location *sym)
{
	context->is_provisional |= !cgroups_is_idle(context->store->cgroups);
	return hash_string(0, cgroups_path(context->store->cgroups, cell->task->names.cgroup));
}

union label pid_field(UNUSED struct key_context *context, const struct cell_key *cell,
                      UNUSED struct label_buffer *buffer)
{
	return (union label){ .number = cell->task->names.pid };
}

union label tid_field(UNUSED struct key_context *context, const struct cell_key *cell,
                      UNUSED struct label_buffer *buffer)
{
	return (union label){ .number = cell->task->names.tid };
}

union label comm_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	const struct task_names *const names = &cell->task->names;
	const bool use_thread_name =
		context->keys & BIT(KEY_COMM) || (context->keys & BIT(KEY_THREAD) && names->thread);

	return (union label){ .text = use_thread_name ? names->comm : names->process_comm };
}

union label cgroup_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .text = cgroups_path(context->store->cgroups, cell->task->names.cgroup) };
}

union label unit_field(struct key_context *context, const struct cell_key *cell, struct label_buffer *buffer)
{
	cgroup_unit(cgroup_field(context, cell, buffer).text, buffer->text, sizeof(buffer->text));
	return (union label){ .text = buffer->text };
}

union label container_field(struct key_context *context, const struct cell_key *cell, struct label_buffer *buffer)
{
	cgroup_container(cgroup_field(context, cell, buffer).text, buffer->text, sizeof(buffer->text));
	return (union label){ .text = buffer->text };
}

union label ppid_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .number = store_lifetime_of(context->store, cell->task).ppid };
}

union label started_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .number = store_lifetime_of(context->store, cell->task).start_ns };
}

union label duration_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	const struct lifetime lifetime = store_lifetime_of(context->store, cell->task);
	const int64_t end_ns = MIN(lifetime.end_ns, (int64_t)MIN(context->until_ns, (uint64_t)MAX_LIFETIME_NS));

	return (union label){ .number = lifetime.start_ns == UNKNOWN_TIME || end_ns < lifetime.start_ns
		                                ? UNKNOWN_TIME
		                                : end_ns - lifetime.start_ns };
}

union label cmdline_field(UNUSED struct key_context *context, const struct cell_key *cell,
                          UNUSED struct label_buffer *buffer)
{
	const char *const text = command_line_text(cell->task->names.command_line);

	return (union label){ .text = text ? text : "" };
}

union label cpu_field(UNUSED struct key_context *context, const struct cell_key *cell,
                      UNUSED struct label_buffer *buffer)
{
	return (union label){ .number = cell->cpu == NO_CPU ? NO_ID : cell->cpu };
}

union label socket_field(struct key_context *context, const struct cell_key *cell, UNUSED struct label_buffer *buffer)
{
	return (union label){ .number = socket_of_cpu(context, cell->cpu) };
}
