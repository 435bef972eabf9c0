#include "src/profile/offcpu/wait_cells.h"

#include "symbols/dso/labels.h"

enum part {
	BLOCKED,
	QUEUED,
	PARTS
};

static const enum computed_event part_events[PARTS] = { COMPUTED_OFF_CPU, COMPUTED_CPU_WAIT };

/* Updates the wait's task label. A blocked thread can be renamed by another, as often happens to new threads. */
static void follow_name(struct resolver *resolver, struct wait *wait)
{
	struct thread *const thread = tasks_find_thread(&resolver->tasks, wait->tid);

	if (!wait->key.task || !thread || thread->serial != wait->key.task->names.thread || !thread->named ||
	    thread->process->program_ns > wait->start.last_ns || strcmp(thread->comm, wait->key.task->names.comm) == 0)
		return;

	struct task_names labels = wait->key.task->names;
	memcpy(labels.comm, thread->comm, COMM_SIZE);
	memcpy(labels.process_comm, thread->process->comm, COMM_SIZE);
	wait->key.task = tasks_label_thread(&resolver->tasks, thread, &labels);
}

/* Time that falls into a discarded slice is dropped. */
static void add_span(struct resolver *resolver, struct cell_key key, struct span span)
{
	const uint64_t origin_ns = resolver->store->config.grid.origin_ns, to_ns = minus_or_zero(span.to_ns, origin_ns);

	for (uint64_t from_ns = minus_or_zero(span.from_ns, origin_ns); from_ns < to_ns;) {
		struct slice *const slice = timeline_slice(&resolver->store->timeline, from_ns);
		const uint64_t length_ns = minus_or_zero(MIN(to_ns, slice->to_ns), MAX(from_ns, slice->from_ns));

		from_ns = slice->to_ns;
		if (length_ns)
			resolver_add_cell(resolver, slice,
			                  (struct cell){ key, .weight = { 1, length_ns,
			                                                  (double)length_ns * (double)length_ns } });
	}
}

/* Returns the time of one part between these clock times. */
static struct span span_of(const struct wait *wait, enum part part, uint64_t from_ns, uint64_t until_ns)
{
	const uint64_t woken_ns = wait->queued_ns ? MIN(MAX(wait->queued_ns, from_ns), until_ns) : until_ns;

	return part == BLOCKED ? (struct span){ from_ns, woken_ns } : (struct span){ MAX(woken_ns, from_ns), until_ns };
}

static struct sample_attr attr_without_waker(const struct store *store, const struct wait *wait, enum part part)
{
	if (part == BLOCKED)
		return *sample_attr_at(&store->attrs, wait->key.attr);
	return (struct sample_attr){ .wait = WAIT_CPU,
		                     .reason = wait->rival.is_throttled ? REASON_THROTTLED : REASON_CPU };
}

/* A thread that still waits for a mutex has the one that held it when the wait began, if that is of its process. */
static struct sample_attr attr_while_waiting(const struct resolver *resolver, const struct wait *wait, enum part part)
{
	struct sample_attr attr = attr_without_waker(resolver->store, wait, part);
	const struct thread *const owner = attr.reason == REASON_MUTEX && wait->cause.owner > 0
	                                           ? tasks_find_thread(&resolver->tasks, wait->cause.owner)
	                                           : NULL;

	attr.texts[TEXT_WAKER] = STILL_WAITING;
	if (owner && owner->process->pid == wait->key.task->names.pid) {
		attr.waker_tid = owner->tid;
		attr.texts[TEXT_WAKER_COMM] = owner->comm;
	}
	return attr;
}

void wait_cells_add(struct resolver *resolver, struct wait *wait, uint64_t until_ns)
{
	follow_name(resolver, wait);
	for (enum part part = 0; part < PARTS && wait->key.task; part++) {
		const struct event *const event =
			events_find_computed(resolver->store->config.events, part_events[part]);
		const struct span span = span_of(wait, part, wait->since_ns, until_ns);
		struct cell_key key = wait->key;

		if (!event || span.from_ns >= span.to_ns)
			continue;
		if (!wait->provisional[part])
			wait->provisional[part] = sample_attrs_add_provisional(
				&resolver->store->attrs, attr_while_waiting(resolver, wait, part));
		key.event = (uint8_t)event->id;
		key.attr = wait->provisional[part];
		add_span(resolver, key, span);
	}
	wait->since_ns = MAX(wait->since_ns, until_ns);
}

static const char *name_waker(const struct resolver *resolver, const struct wait *wait, enum part part,
                              const struct waker *waker, struct label_buffer *buffer)
{
	static const char *const labels[] = { [WAKER_OUTSIDE] = "[outside]",
		                              [WAKER_KERNEL] = "[kernel]",
		                              [WAKER_EXIT] = "[exit]",
		                              [WAKER_TIMER] = "[timer]",
		                              [WAKER_INTERRUPT] = "[interrupt]" };

	if (part == BLOCKED && wait->waking.key.task) {
		struct dso *const dso = dso_canonical(wait->waking.key.dso);
		const struct sym_location sym = dso_resolve(dso, wait->waking.key.offset);

		return dso_symbol_label(dso, &sym, buffer);
	}
	if (waker->kind == WAKER_KERNEL && (resolver->store->config.filter->kind != FILTER_NONE || !waker->tid))
		return labels[WAKER_OUTSIDE];
	if (waker->kind < ARRAY_SIZE(labels) && labels[waker->kind])
		return labels[waker->kind];
	return part == BLOCKED || !wait->has_rival ? "[unknown]"
	       : waker->kind == WAKER_TARGET       ? OF_THE_TARGET
	                                           : "[idle]";
}

/* The quota of a throttled cgroup comes back by a timer, whoever has the CPU meanwhile. */
static uint32_t final_attr(struct resolver *resolver, const struct wait *wait, enum part part)
{
	struct sample_attr attr = attr_without_waker(resolver->store, wait, part);
	const struct waker *const waker = part == BLOCKED                   ? &wait->waking.waker
	                                  : attr.reason == REASON_THROTTLED ? &(struct waker){ .kind = WAKER_TIMER }
	                                                                    : &wait->rival;
	const bool has_thread = waker->kind && waker->kind < WAKER_TIMER;
	struct label_buffer buffer;
	char comm[sizeof(waker->comm) + 1] = "";

	if (!wait->has_resumed && !waker->kind)
		return sample_attrs_intern(&resolver->store->attrs, attr_while_waiting(resolver, wait, part));
	memcpy(comm, waker->comm, has_thread ? sizeof(waker->comm) : 0);
	attr.waker_tid = has_thread ? waker->tid : 0;
	attr.texts[TEXT_WAKER] = name_waker(resolver, wait, part, waker, &buffer);
	attr.texts[TEXT_WAKER_COMM] = comm;
	return sample_attrs_intern(&resolver->store->attrs, attr);
}

/* A duration is known only if records have shown both its ends, and none can have been lost in between. */
static void add_duration(struct resolver *resolver, const struct wait *wait, enum part part, struct cell_key key)
{
	const struct span whole = span_of(wait, part, wait->from_ns, wait->until_ns);
	const uint64_t length_ns = whole.to_ns - whole.from_ns;

	if (!wait->has_resumed || wait->end_may_be_lost || (!wait->began_ns && whole.from_ns == wait->from_ns))
		return;
	key.stack = NULL;
	key.role = CELL_OF_TIMING;
	resolver_add_cell(resolver, store_slice(resolver->store, wait->until_ns - 1),
	                  (struct cell){ key, .durations = { 1, length_ns, length_ns } });
}

static void finish_part(struct resolver *resolver, const struct wait *wait, enum part part)
{
	const struct event *const event = events_find_computed(resolver->store->config.events, part_events[part]);
	const struct span whole = span_of(wait, part, wait->from_ns, wait->until_ns);
	struct cell_key key = wait->key;

	if (!event || (whole.from_ns >= whole.to_ns && !wait->provisional[part]))
		return;
	key.event = (uint8_t)event->id;
	key.attr = final_attr(resolver, wait, part);
	if (wait->provisional[part])
		sample_attrs_replace(&resolver->store->attrs, wait->provisional[part], key.attr);
	add_span(resolver, key, span_of(wait, part, wait->since_ns, wait->until_ns));
	add_duration(resolver, wait, part, key);
	if (part != BLOCKED || !wait->waking.key.task || !wait->waking.key.stack)
		return;
	key.dso = wait->waking.key.dso;
	key.offset = wait->waking.key.offset;
	key.stack = wait->waking.key.stack;
	key.is_coarse = wait->waking.key.is_coarse;
	key.role = CELL_OF_WAKER;
	add_span(resolver, key, whole);
}

void wait_cells_finish(struct resolver *resolver, struct wait *wait)
{
	follow_name(resolver, wait);
	for (enum part part = 0; part < PARTS && wait->key.task; part++)
		finish_part(resolver, wait, part);
}
