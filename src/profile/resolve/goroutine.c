#include "src/profile/resolve/goroutine.h"

#include "src/runtimes/go/go.h"
#include "src/runtimes/registry.h"
#include "src/runtimes/runtimes.h"

static struct interpreters *table_for(const struct resolve_context *context)
{
	struct runtimes *const runtimes = context->resolver->store->config.runtimes;

	return runtimes && runtimes->is_enabled && !context->entry->raw_stack->is_top_only ? &runtimes->interpreters
	                                                                                   : NULL;
}

struct goroutine goroutine_of_sample(const struct resolve_context *context)
{
	const struct cursor record = raw_stack_frames(context->entry->raw_stack);
	const struct interpreters *const table = record.left ? table_for(context) : NULL;
	struct cursor rest = record;
	struct frames_record start;

	cursor_read(&rest, &start, sizeof(start));
	return table && interpreters_is_go(table, start.instance) ? go_decode_goroutine(record)
	                                                          : (struct goroutine){ 0 };
}

/* The probe goes by the path that this process has mapped, which the canonical DSO may not have. */
void goroutine_expect(const struct resolve_context *context, uint64_t address)
{
	struct interpreters *const table = table_for(context);
	const struct mapping *const mapping = table ? resolve_mapping(context, address) : NULL;

	if (mapping && context->process->program_ns <= context->entry->last_ns)
		interpreters_expect_go(table, context->entry->key.pid, mapping->dso, &runtime_table[RUNTIME_GO]);
}
