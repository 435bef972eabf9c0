#include "src/profile/offcpu/wait_resolve.h"

#include "src/profile/offcpu/blocked_frames.h"
#include "src/profile/resolve/resource.h"
#include "src/profile/resolve/sample.h"

void wait_drop_stack(struct resolver *resolver, struct histogram_entry *entry)
{
	resolver_free_stack(resolver, entry->raw_stack);
	entry->raw_stack = NULL;
}

static enum wait_reason reason_of(const struct wait *wait)
{
	const struct wait_frames *const found = &wait->found;

	if (found->kind == WAIT_CPU || found->kind == WAIT_GIL)
		return found->kind == WAIT_CPU ? REASON_CPU : REASON_GIL;
	return wait_reason_combine(found->of_kernel ? found->of_kernel : REASON_UNKNOWN, found->of_library,
	                           found->is_in_libc, &wait->cause);
}

/*
 * Without BPF, the registers of a thread in a futex call still have the futex's address. A condition variable has two
 * adjacent futexes, which it uses in turn.
 */
static struct resource resource_of(const struct wait *wait, enum wait_reason reason)
{
	const bool is_of_futex = wait->found.of_kernel == REASON_FUTEX || wait->cause.resource_kind == RESOURCE_ADDRESS;
	const uint64_t address = wait->cause.resource & (reason == REASON_CONDITION ? ~UINT64_C(7) : UINT64_MAX);

	if (!is_of_futex)
		return (struct resource){ wait->cause.resource_kind, wait->cause.resource };
	return !address || reason == REASON_JOIN || reason == REASON_GIL || wait->found.is_in_runtime
	               ? (struct resource){ RESOURCE_NONE, 0 }
	               : (struct resource){ RESOURCE_ADDRESS, address };
}

/* Sets the attributes of the wait's key. Returns false if it must wait for a worker. */
static bool resolve_cause(const struct resolve_context *context, struct wait *wait)
{
	const enum wait_reason reason = reason_of(wait);
	const bool has_syscall = wait->cause.syscall != NO_SYSCALL;
	AUTO_FREE char *resource = NULL;
	char buffer[32];

	if (!resolve_resource(context, resource_of(wait, reason), &resource))
		return false;
	wait->key.attr = sample_attrs_intern(
		&context->resolver->store->attrs,
		(struct sample_attr){
			.wait = wait->found.kind,
			.reason = reason,
			.texts = { [TEXT_SYSCALL] = has_syscall ? syscall_label(wait->cause.syscall, buffer) : "",
	                           [TEXT_RESOURCE] = resource } });
	return true;
}

/* The stack is resolved first, and freed. The cause may then still have to wait for the kernel's or a file's symbols.
 */
bool wait_resolve(struct resolver *resolver, struct wait *wait)
{
	if (wait->is_resolved || !wait->since_ns)
		return wait->is_resolved;
	if (!wait->key.task && blocked_frames_are_pending(resolver, wait))
		return false;

	struct resolve_context context;
	struct cell_key key;
	const enum resolve_result result = resolve_task(resolver, &wait->start, &context, &key);

	if (result == RESOLVE_LATER)
		return false;
	if (result == RESOLVED && !wait->key.task) {
		const struct raw_stack *const raw_stack = wait->start.raw_stack;

		if (!caller_resolve(&context, &key, &wait->found))
			return false;
		if (!wait->cause.resource_kind && raw_stack && raw_stack->registers.machine == MACHINE_HOST)
			wait->cause.resource = raw_stack->registers.values[machine_info(MACHINE_HOST).argument];
		wait->key = key;
		wait->key.is_wait = true;
	}
	wait_drop_stack(resolver, &wait->start);
	wait_frames_classify(&wait->found, &resolver->store->stacks.frames);
	if (wait->found.kernel_frames)
		return false;

	/* The thread may have been freed while kernel symbols were loading. */
	if (result != RESOLVED && wait->key.task)
		wait->key.attr =
			sample_attrs_intern(&resolver->store->attrs, (struct sample_attr){ .wait = wait->found.kind,
		                                                                           .reason = reason_of(wait) });
	return wait->is_resolved = result != RESOLVED || resolve_cause(&context, wait);
}

bool waking_resolve(struct resolver *resolver, struct waking *waking)
{
	struct resolve_context context;
	struct cell_key key;

	if (!waking->sample.raw_stack)
		return true;

	const enum resolve_result result = resolve_task(resolver, &waking->sample, &context, &key);
	if (result == RESOLVE_LATER || (result == RESOLVED && !caller_resolve(&context, &key, NULL)))
		return false;
	if (result == RESOLVED)
		waking->key = key;
	wait_drop_stack(resolver, &waking->sample);
	return true;
}

void wait_mark(struct store *store, struct wait *wait)
{
	if (wait->key.task)
		store_mark_cell(store, &wait->key);
	if (wait->waking.key.task)
		store_mark_cell(store, &wait->waking.key);
	if (wait->found.kernel_frames)
		stacks_mark(&store->stacks, wait->found.kernel_frames);
	for (size_t i = 0; i < ARRAY_SIZE(wait->provisional); i++)
		sample_attrs_mark(&store->attrs, wait->provisional[i]);
}
