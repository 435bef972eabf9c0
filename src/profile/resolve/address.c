#include "src/profile/resolve/address.h"

#include "symbols/kinds/file.h"

/* A mapping that is newer than the entry's first sample was made on another CPU between the samples. */
struct mapping *resolve_mapping(const struct resolve_context *context, uint64_t address)
{
	const struct process *const process = context->process;
	const struct histogram_entry *const entry = context->entry;
	const bool is_earlier = process->program_ns > entry->last_ns;
	struct mapping *const mapping =
		address_space_find(is_earlier ? &process->earlier.mappings : &process->mappings, address);

	if (!mapping || mapping->since_ns > entry->first_ns || context->resolver->tasks.open_gaps)
		return NULL;
	return is_earlier && (process->earlier.program_ns > entry->last_ns || dso_is_generated(mapping->dso)) ? NULL
	                                                                                                      : mapping;
}

/* Until a poll of the JIT's file is current, known names may be stale, so the samples get no name. */
bool resolve_generated(const struct resolve_context *context, uint64_t address, uint64_t first_ns,
                       struct code_parts *code)
{
	const struct histogram_entry *const entry = context->entry;
	const struct mapping_owner owner = { .pid = entry->key.pid,
		                             .tid = entry->key.tid > 0 ? entry->key.tid : entry->key.pid };

	*code = (struct code_parts){ tasks_jit_of(&context->resolver->tasks, context->process), { { 0, 1 } }, 1 };
	jit_poll(code->dso, &owner, &context->process->mappings, entry->last_ns + 1);
	if (!jit_is_current(code->dso, entry->last_ns))
		return false;
	code->count = jit_locate(code->dso, address, first_ns, entry->last_ns, code->parts);
	return true;
}

static struct dso_offset locate(const struct resolve_context *context, enum cpu_mode mode, uint64_t address)
{
	static const enum pseudo_dso pseudo[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[MODE_GUEST_USER] = PSEUDO_GUEST_USER,
		[MODE_GUEST_KERNEL] = PSEUDO_GUEST_KERNEL,
		[MODE_HYPERVISOR] = PSEUDO_HYPERVISOR,
	};
	const struct histogram_entry *const entry = context->entry;
	struct dso_cache *const dsos = context->resolver->store->dsos;
	struct mapping *const mapping = mode == MODE_USER ? resolve_mapping(context, address) : NULL;

	if (mapping)
		return dso_cache_locate_user(dsos, mapping, address, entry->key.pid, entry->key.tid);
	if (mode == MODE_KERNEL)
		return dso_cache_locate_kernel(dsos, address, entry->first_ns, entry->last_ns);
	return (struct dso_offset){ dso_cache_pseudo(dsos, pseudo[mode & PERF_RECORD_MISC_CPUMODE_MASK]), 0 };
}

bool resolve_address(const struct resolve_context *context, enum cpu_mode mode, uint64_t address, uint64_t first_ns,
                     struct code_parts *code)
{
	const struct dso_offset found = locate(context, mode, address);

	if (dso_is_generated(found.dso))
		return resolve_generated(context, address, first_ns, code);
	code->dso = found.dso;
	code->parts[0] = (struct jit_part){ found.offset, 1 };
	code->count = 1;
	return dso_state(found.dso) == DSO_LOADED || !file_dso_may_be_generated(found.dso);
}
