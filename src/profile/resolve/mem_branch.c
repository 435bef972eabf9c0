#include "src/profile/resolve/mem_branch.h"

#include <inttypes.h>

#include "src/profile/resolve/variable.h"

/* A stack grows only after a fault below it, so an address this far below the stack still belongs to it. */
#define STACK_ROOM (8 * MIB)

static const struct mapping *find_memory(const struct resolve_context *context)
{
	const struct histogram_entry *const entry = context->entry;
	const struct mapping *const memory = address_space_find_from(&context->process->memory, entry->address);

	if (!memory || memory->since_ns > entry->first_ns || context->process->program_ns > entry->last_ns ||
	    context->resolver->tasks.open_gaps)
		return NULL;
	return memory->start <= entry->address || (memory->start - entry->address < STACK_ROOM &&
	                                           strcmp(dso_path(memory->dso), "[stack]") == 0)
	               ? memory
	               : NULL;
}

static bool resolve_data(const struct resolve_context *context, uint32_t *attr)
{
	const struct histogram_entry *const entry = context->entry;
	struct store *const store = context->resolver->store;
	const struct mapping *const memory = find_memory(context);
	const struct event *const event =
		entry->address ? NULL : events_find_id(store->config.events, entry->key.event);
	const char *const region = memory                               ? dso_path(memory->dso)
	                           : event && !event_is_software(event) ? "[no address]"
	                           : address_is_kernel(entry->address)  ? "[kernel]"
	                                                                : "[unknown]";
	struct variable variable;

	if (!resolve_variable(context, entry->address, memory, &variable))
		return false;
	*attr = sample_attrs_intern(&store->attrs,
	                            (struct sample_attr){ .hardware = entry->hardware,
	                                                  .texts = { variable.name ? variable.name : region,
	                                                             variable.name ? dso_name(variable.dso) : "" } });
	free(variable.name);
	return true;
}

/* Returns a name that the caller frees. Code without a symbol is named by its DSO and its address there. */
static char *branch_end_name(struct dso_offset location)
{
	struct dso *const dso = dso_canonical(location.dso);
	const struct sym_location sym = dso_resolve(dso, location.offset);
	const uint64_t within = sym.offset - dso_function_offset(dso, sym.offset);
	struct label_buffer buffer;
	uint64_t address = location.offset;

	if (sym_is_named(&sym))
		return within ? easprintf("%s+0x%" PRIx64, dso_symbol_label(dso, &sym, &buffer), within)
		              : estrdup(dso_symbol_label(dso, &sym, &buffer));
	if (!address || !symtab_to_address(dso_symtab(dso), &address))
		return estrdup(*dso_name(dso) == '[' ? dso_name(dso) : "[unknown]");
	return easprintf("[%.*s+0x%" PRIx64 "]", (int)strcspn(dso_name(dso) + (*dso_name(dso) == '['), "]"),
	                 dso_name(dso) + (*dso_name(dso) == '['), address);
}

/* Returns a name that the caller frees, or NULL if the entry must wait for a worker. */
static char *resolve_branch_end(const struct resolve_context *context, enum cpu_mode mode, uint64_t address)
{
	struct code_parts code;
	const bool is_known = resolve_address(context, mode, address, context->entry->last_ns, &code);

	if (context->may_wait && (!is_known || dso_state(dso_canonical(code.dso)) != DSO_LOADED))
		return NULL;
	return branch_end_name((struct dso_offset){ code.dso, code.count == 1 ? code.parts->offset : 0 });
}

static bool resolve_branch(const struct resolve_context *context, uint32_t *attr)
{
	const struct histogram_entry *const entry = context->entry;
	const enum cpu_mode mode = entry->key.mode,
			    by_address = address_is_kernel(entry->address) ? MODE_KERNEL : MODE_USER;
	AUTO_FREE char *from = resolve_branch_end(context, mode, entry->key.ip);
	AUTO_FREE char *to = resolve_branch_end(context, mode == MODE_USER || mode == MODE_KERNEL ? by_address : mode,
	                                        entry->address);

	if (from && to)
		*attr = sample_attrs_intern(&context->resolver->store->attrs,
		                            (struct sample_attr){ .hardware = entry->hardware, .texts = { from, to } });
	return from && to;
}

bool resolve_mem_branch(const struct resolve_context *context, uint32_t *attr)
{
	return context->entry->hardware.kind == SAMPLE_ATTR_DATA ? resolve_data(context, attr)
	                                                         : resolve_branch(context, attr);
}
