#include "src/profile/trace/piece.h"

#include "events/trace/decode.h"
#include "src/profile/resolve/address.h"
#include "src/profile/resolve/sample.h"

enum {
	CACHE_ENTRIES = 4096,
	LONGEST_INSTRUCTION = 15, /* which libipt always asks for */
	UNKNOWN_TASK = -1
};

/* The runs of an instruction, or of a branch from it. The key has no padding. */
struct count {
	uint64_t address, target;
	int32_t pid, tid;
	uint64_t is_branch;
	uint64_t count;
};

/* The code at one address of the current process, and how often the current thread has run it. */
struct cached_code {
	uint64_t address, count;
	uint8_t bytes[CODE_WINDOW];
	uint8_t size;
};

struct decoding {
	struct trace_sink sink;
	struct piece_decoder *decoder;
	const struct trace_record *piece;
	uint64_t time_ns;
	size_t next_switch;
	struct histogram_entry task;    /* has the current thread */
	struct resolve_context context; /* its process is NULL if the thread is unknown, or no target */
	bool is_pending;
	struct map counts;
	struct cached_code cache[CACHE_ENTRIES]; /* by the hash of the address; it saves most lookups */
};

static struct count *count_at(struct decoding *decoding, uint64_t address, uint64_t target, bool is_branch)
{
	const struct histogram_key *const task = &decoding->task.key;

	return map_insert(&decoding->counts, &(struct count){ address, target, task->pid, task->tid, is_branch, 0 },
	                  NULL);
}

static void evict(struct decoding *decoding, struct cached_code *cached)
{
	if (cached->count)
		count_at(decoding, cached->address, 0, false)->count += cached->count;
	*cached = (struct cached_code){ 0 };
}

static void evict_all(struct decoding *decoding)
{
	for (size_t i = 0; i < CACHE_ENTRIES; i++)
		evict(decoding, &decoding->cache[i]);
}

static struct cached_code *cached_at(struct decoding *decoding, uint64_t address)
{
	struct cached_code *const cached = &decoding->cache[(address ^ address >> 12) % CACHE_ENTRIES];

	if (cached->address != address)
		evict(decoding, cached);
	cached->address = address;
	return cached;
}

static void enter_task(struct decoding *decoding, int32_t pid, int32_t tid)
{
	struct cell_key ignored;

	evict_all(decoding);
	decoding->task.key.pid = pid;
	decoding->task.key.tid = tid;
	decoding->context.process = NULL;
	if (pid > 0)
		decoding->is_pending |= resolve_task(decoding->decoder->resolver, &decoding->task, &decoding->context,
		                                     &ignored) == RESOLVE_LATER;
}

static void set_thread(struct trace_sink *sink, int32_t tid)
{
	struct decoding *const decoding = (struct decoding *)sink;
	const struct trace_record *const piece = decoding->piece;
	const struct thread *const thread = tasks_find_thread(&decoding->decoder->resolver->tasks, tid);

	enter_task(decoding,
	           tid == piece->tid ? piece->pid
	           : thread          ? thread->process->pid
	           : tid             ? UNKNOWN_TASK
	                             : 0,
	           tid);
}

/* The thread that runs is the next to leave the CPU, or else the one in which the piece has ended. */
static void set_time(struct trace_sink *sink, uint64_t time_ns)
{
	struct decoding *const decoding = (struct decoding *)sink;
	const trace_record_vector *const switches = &decoding->decoder->switches;
	const struct trace_record *owner = decoding->piece;

	decoding->time_ns = time_ns;
	for (; decoding->next_switch < switches->count; decoding->next_switch++) {
		const struct trace_record *const next = &switches->items[decoding->next_switch];

		if (next->cpu == owner->cpu && next->time_ns >= time_ns) {
			owner = next;
			break;
		}
	}
	if (owner->tid != decoding->task.key.tid)
		enter_task(decoding, owner->pid, owner->tid);
}

/*
 * A piece goes on through an exec, so it may begin in the program before. Returns the time as of which the address is
 * mapped.
 */
static uint64_t time_of(const struct process *process, uint64_t address, uint64_t end_ns)
{
	return process && process->program_ns && process->program_ns <= end_ns &&
	                       !address_space_find(&process->mappings, address) &&
	                       address_space_find(&process->earlier.mappings, address)
	               ? process->program_ns - 1
	               : end_ns;
}

static enum code_read try_user_code(const struct decoding *decoding, uint64_t address, struct cached_code *cached)
{
	struct histogram_entry entry = decoding->task;
	struct resolve_context context = decoding->context;

	entry.first_ns = entry.last_ns = time_of(context.process, address, entry.last_ns);
	context.entry = &entry;

	struct mapping *const mapping = context.process ? resolve_mapping(&context, address) : NULL;
	if (!mapping || dso_is_generated(mapping->dso))
		return CODE_ABSENT;

	const struct dso_offset found =
		dso_cache_locate_user(context.resolver->store->dsos, mapping, address, entry.key.pid, entry.key.tid);
	struct dso *const dso = dso_canonical(found.dso);
	const enum code_read result =
		dso_state(dso) == DSO_LOADED ? dso_read_code(dso, found.offset, cached->bytes) : CODE_PENDING;

	cached->size = result == CODE_READ ? (uint8_t)MIN(mapping->end - address, (uint64_t)CODE_WINDOW) : 0;
	return result;
}

static void read_user_code(struct decoding *decoding, uint64_t address, struct cached_code *cached)
{
	const struct resolver *const resolver = decoding->decoder->resolver;

	while (try_user_code(decoding, address, cached) == CODE_PENDING) {
		if (!resolver->store->config.is_offline || !workers_wait(resolver->scanner.workers)) {
			decoding->is_pending |=
				!resolver->store->config.is_offline && resolve_may_wait_for_files(&decoding->context);
			break;
		}
	}
}

static size_t read_code(struct trace_sink *sink, uint64_t address, uint8_t *bytes, size_t size)
{
	struct decoding *const decoding = (struct decoding *)sink;

	if (address_is_kernel(address))
		return kernel_code_read(&decoding->decoder->kernel_code, decoding->time_ns, address, bytes,
		                        MIN(size, (size_t)CODE_WINDOW));

	struct cached_code *const cached = cached_at(decoding, address);
	if (!cached->size)
		read_user_code(decoding, address, cached);

	/* A copy of a constant size saves a third of all the time. */
	size = MIN(size, cached->size);
	if (size == LONGEST_INSTRUCTION)
		memcpy(bytes, cached->bytes, LONGEST_INSTRUCTION);
	else
		memcpy(bytes, cached->bytes, size);
	return size;
}

static void add_instruction(struct trace_sink *sink, uint64_t address)
{
	cached_at((struct decoding *)sink, address)->count++;
}

static void add_branch(struct trace_sink *sink, uint64_t from, uint64_t to)
{
	count_at((struct decoding *)sink, from, to, true)->count++;
}

static struct histogram_entry entry_of(const struct decoding *decoding, const struct count *count, uint8_t event)
{
	const struct tasks *const tasks = &decoding->decoder->resolver->tasks;
	const struct thread *const thread = tasks_find_thread(tasks, count->tid);
	struct histogram_entry entry = decoding->task;

	entry.key.ip = count->address;
	entry.key.pid = count->pid;
	entry.key.tid = count->tid;
	entry.key.origin = thread ? thread->origin : 0;
	entry.key.event = event;
	entry.key.mode = address_is_kernel(count->address) ? MODE_KERNEL : MODE_USER;
	entry.first_ns = entry.last_ns = time_of(tasks_find_process(tasks, count->pid), count->address, entry.last_ns);
	entry.weight = (struct weight){ count->count, count->count, (double)count->count };
	entry.hardware.kind = count->is_branch ? SAMPLE_ATTR_BRANCH : SAMPLE_ATTR_NONE;
	entry.address = count->target;
	return entry;
}

static void list_entries(struct decoding *decoding, entry_vector *entries)
{
	const event_vector *const events = decoding->decoder->resolver->store->config.events;
	const struct event *const traced[] = { events_find_traced(events, SAMPLE_ATTR_NONE),
		                               events_find_traced(events, SAMPLE_ATTR_BRANCH) };

	evict_all(decoding);
	map_for_each(const struct count, count, &decoding->counts)
		if (traced[count->is_branch])
			vector_push(entries, entry_of(decoding, count, (uint8_t)traced[count->is_branch]->id));
}

static void drop_switches(trace_record_vector *switches, int32_t cpu)
{
	size_t kept = 0;

	vector_for_each(record, switches)
		if (record->cpu != cpu)
			switches->items[kept++] = *record;
	switches->count = kept;
}

bool piece_decode(struct piece_decoder *decoder, const struct trace_record *piece, entry_vector *entries,
                  struct trace_stats *stats)
{
	AUTO_FREE struct decoding *decoding = ecalloc(1, sizeof(*decoding));
	const bool is_wide = decoder->config->is_cpu_wide;

	decoding->sink = (struct trace_sink){ set_thread, set_time, read_code, add_instruction, add_branch, { 0 } };
	decoding->decoder = decoder;
	decoding->piece = piece;
	decoding->time_ns = decoding->task.first_ns = decoding->task.last_ns = piece->time_ns;
	decoding->task.key = (struct histogram_key){ .cpu = (uint16_t)piece->cpu, .mode = MODE_USER };
	map_init(&decoding->counts, offsetof(struct count, count), sizeof(struct count));
	enter_task(decoding, is_wide ? UNKNOWN_TASK : piece->pid, is_wide ? UNKNOWN_TASK : piece->tid);
	if (!decoding->is_pending)
		trace_decode(decoder->config, piece, &decoding->sink);
	if (!decoding->is_pending) {
		list_entries(decoding, entries);
		trace_stats_add(stats, &decoding->sink.stats);
		drop_switches(&decoder->switches, piece->cpu);
	}
	map_deinit(&decoding->counts);
	return !decoding->is_pending;
}
