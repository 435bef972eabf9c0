#include "events/perf_data/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "events/perf_data/attrs.h"
#include "events/perf_data/ordered_events.h"
#include "events/perf_data/replaced_files.h"
#include "events/probe/features.h"
#include "events/reader/sample_queue.h"
#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/text.h"

enum {
	MISC_FILTERED_BY_BPF = 1 << 15,

	MAX_TOTALS = 4000000,
	RECORDS_OF_TURN = 4096,
	RECORDS_OF_LOOK = 8 /* at how much is held */
};

/* perf record --threads writes one for each of its threads. */
struct part {
	struct perf_stream *stream;
	uint64_t time_ns;
	int code; /* errno, at its end */
};

/* What a counter read at its last sample. */
struct total {
	uint64_t id, tid;
	uint64_t value;
};

struct recording {
	struct perf_header header;
	VECTOR(struct part) parts;
	uint64_t size, written_ns;
	size_t most_held_bytes;
	const struct perf_event_header *first_sample; /* until it has been taken in */
	struct ordered_events ordered_events;
	struct map totals;
	struct replaced_files replaced_files;
	uint64_t sums[MAX_EVENTS]; /* of each event's periods */
	uint64_t latest_ns, round_ns, ripe_ns;
	uint64_t lost_records, lost_samples;
	bool is_of_this_host;
	bool has_times, has_raw_stack, was_forced, is_out_of_order;
};

static inline const struct recorded_attr *attr_of(const struct recording *recording,
                                                  const struct perf_event_header *record)
{
	const struct perf_header *const header = &recording->header;
	const uint64_t id = header->attrs.count > 1 ? record_id_as(record, &header->attrs.items->layout) : 0;
	const struct recorded_attr *const attr = id ? perf_header_attr(header, id) : NULL;

	return attr || (id && record->type == PERF_RECORD_SAMPLE) ? attr : header->attrs.items;
}

/* perf's own samples of time off the CPU are dated at the end of all time. */
static uint64_t note_time(struct recording *recording, uint64_t time_ns, bool is_known)
{
	if (!recording->has_times)
		return ++recording->latest_ns;
	if (!is_known || time_ns > INT64_MAX / 2)
		return recording->latest_ns;
	recording->latest_ns = MAX(recording->latest_ns, time_ns);
	return time_ns;
}

/* A recording ends with its last sample, so they are dated no later than that. A time of 0 is not known. */
static void add_losses(struct recording *recording, uint64_t time_ns, const struct losses *losses)
{
	const uint64_t last_ns = recording->ordered_events.span.to_ns,
		       at_ns = time_ns ? MIN(time_ns, last_ns) : last_ns;

	sample_batch_add_losses(&recording->ordered_events.batch, (struct span){ at_ns, at_ns }, losses);
}

/* Only damage makes a total that has no room in a saved profile, or that would wrap round. */
static void add_sample(struct recording *recording, const struct sample *sample, const struct recorded_attr *attr)
{
	if (!attr->is_event)
		return;
	if (sample->period > INT64_MAX - recording->sums[attr->layout.event]) {
		add_losses(recording, 0, &(struct losses){ .dropped = 1 });
		return;
	}
	recording->sums[attr->layout.event] += sample->period;
	ordered_events_add(&recording->ordered_events, sample, &attr->layout);
}

/* The sample stands for what each counter of its group has counted since the last one. */
static __attribute__((noinline)) void add_counts(struct recording *recording, struct sample sample,
                                                 const struct recorded_attr *leader)
{
	struct sample_count count;

	for (struct cursor counts = sample.counts; sample_next_count(&counts, &leader->layout, &count);) {
		const struct total key = { count.id, leader->attr.inherit ? (uint64_t)sample.tid : 0, 0 };
		struct total *const total = recording->totals.count < MAX_TOTALS
		                                    ? map_insert(&recording->totals, &key, NULL)
		                                    : map_find(&recording->totals, &key);
		const struct recorded_attr *const member =
			recording->header.attrs.count > 1 ? perf_header_attr(&recording->header, count.id) : leader;

		if (!total || !member) {
			add_losses(recording, 0, &(struct losses){ .dropped = 1 });
			continue;
		}

		/* Its fields are laid out as the leader's. */
		struct recorded_attr as_leader = *leader;
		as_leader.is_event = member->is_event;
		as_leader.layout.event = member->layout.event;
		as_leader.layout.has_addresses = member->layout.has_addresses;
		sample.period = count.total >= total->value ? count.total - total->value : count.total;
		total->value = count.total;
		if (sample.period)
			add_sample(recording, &sample, &as_leader);
	}
}

static void take_sample(struct recording *recording, const struct perf_event_header *record)
{
	const struct recorded_attr *const attr = attr_of(recording, record);
	struct sample sample;

	if (!attr || !record_to_sample(record, &attr->layout, &sample)) {
		add_losses(recording, 0, &(struct losses){ .dropped = 1 });
		return;
	}
	sample.time_ns = MAX(note_time(recording, sample.time_ns, attr->layout.sample_type & PERF_SAMPLE_TIME), 1);
	sample.cpu = sample.cpu < MAX_CPUS ? sample.cpu : NO_CPU;
	if (sample.counts.left && attr->layout.read_format & PERF_FORMAT_ID)
		add_counts(recording, sample, attr);
	else
		add_sample(recording, &sample, attr);

	/* Its branches count even if it does not, and the slices are made to fit the span. */
	if (attr->is_event && sample.branches.left) {
		span_include(&recording->ordered_events.span, (struct span){ sample.time_ns, sample.time_ns });
		sample_queue_add_branches(&recording->ordered_events.batch, &sample, &attr->layout);
	}
}

/* The records that perf makes up do not name the event that has asked for build ids. */
static struct record_layout layout_of_sideband(const struct recording *recording,
                                               const struct perf_event_header *record)
{
	struct record_layout layout = attr_of(recording, record)->layout;

	if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		vector_for_each(attr, &recording->header.attrs)
			layout.has_build_ids |= attr->layout.has_build_ids;
	return layout;
}

static void take_sideband(struct recording *recording, const struct perf_event_header *record,
                          const struct record_layout *layout)
{
	const uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct sideband_record sideband;

	if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER || !record_to_sideband(record, layout, &sideband))
		return;

	/* perf makes up a fork for each task that already runs, which has long had mappings of its own. */
	const bool is_dated = !layout->lacks_trailer && layout->sample_type & PERF_SAMPLE_TIME;
	if (sideband.kind == SIDEBAND_FORK &&
	    (record->misc & PERF_RECORD_MISC_FORK_EXEC || (is_dated && !sideband.time_ns)))
		return;

	/* Android's interpreter runs code from files that are not executable. */
	if (sideband.kind == SIDEBAND_DATA_MAP && recording->header.is_simpleperf && *sideband.name == '/' &&
	    sideband.name[1] != '/' && !strstr(sideband.name, ".so"))
		sideband.kind = SIDEBAND_MAP;
	sideband.time_ns = note_time(recording, sideband.time_ns, is_dated);
	recording->is_out_of_order |=
		recording->was_forced && sideband.time_ns && sideband.time_ns < recording->ripe_ns;
	sample_batch_add_sideband(&recording->ordered_events.batch, sideband);
}

static void take_deferred_chain(struct recording *recording, const struct perf_event_header *record)
{
	struct deferred_chain chain;

	if (!record_to_deferred_chain(record, &attr_of(recording, record)->layout, &chain))
		return;
	chain.time_ns = MIN(chain.time_ns, recording->latest_ns + SECOND);
	deferred_chains_add(&recording->ordered_events.deferred, &chain, &recording->ordered_events.batch);
}

/* A perf that reads the counters' own losses writes them at its end, though LOST records have told of the same. */
static void take_loss(struct recording *recording, const struct perf_event_header *record,
                      const struct recorded_attr *attr)
{
	struct losses losses = { 0 };
	const uint64_t before = MAX(recording->lost_records, recording->lost_samples);

	if (record->type == PERF_RECORD_THROTTLE) {
		losses.throttled++;
		losses.throttles[attr->layout.event] += attr->is_event;
	} else if (record->type == PERF_RECORD_LOST) {
		recording->lost_records += record_lost_count(record);
	} else if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & MISC_FILTERED_BY_BPF)) {
		*(attr->attr.read_format & READ_FORMAT_LOST ? &recording->lost_samples : &losses.lost) +=
			record_lost_count(record);
	}
	losses.lost += MAX(recording->lost_records, recording->lost_samples) - before;
	if (losses.lost || losses.throttled)
		add_losses(recording, record_time_ns(record, &attr->layout), &losses);
}

/* All that is earlier than the end of one round has come by the end of the next. Returns whether one has ended. */
static bool take_record(struct recording *recording, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		take_sample(recording, record);
	} else if (record->type == RECORD_FINISHED_ROUND && recording->parts.count == 1) {
		const uint64_t joined_ns = deferred_chains_earliest_ns(&recording->ordered_events.deferred) - 1;

		recording->ripe_ns = MAX(recording->ripe_ns, MIN(recording->round_ns, joined_ns));
		recording->round_ns = recording->latest_ns;
		return true;
	} else if (record->type >= RECORD_ATTR) {
		recording->has_raw_stack |= record->type == RECORD_AUXTRACE;
		perf_header_take(&recording->header, record);
	} else if (recording->header.attrs.count && record_is_sideband(record)) {
		const struct record_layout layout = layout_of_sideband(recording, record);

		take_sideband(recording, record, &layout);
	} else if (recording->header.attrs.count && record->type == RECORD_DEFERRED_CHAIN) {
		take_deferred_chain(recording, record);
	} else if (recording->header.attrs.count) {
		take_loss(recording, record, attr_of(recording, record));
	}
	return false;
}

static const struct perf_event_header *next_of(struct part *part)
{
	const struct perf_event_header *const record = perf_stream_next(part->stream);

	part->code = record || part->code ? part->code : errno;
	return record;
}

/* The one that is furthest behind; NULL if all have ended. */
static struct part *choose_part(const struct recording *recording)
{
	struct part *chosen = NULL;

	vector_for_each(part, &recording->parts)
		if (!perf_stream_end(part->stream) && (!chosen || part->time_ns < chosen->time_ns))
			chosen = part;
	return chosen;
}

/* Returns whether a round has ended. */
static bool read_turn(struct recording *recording, struct part *part)
{
	const struct perf_event_header *record = recording->first_sample;
	bool has_ended = false;

	recording->first_sample = NULL;
	for (size_t i = 0; i < RECORDS_OF_TURN && !has_ended &&
	                   (i % RECORDS_OF_LOOK ||
	                    ordered_events_bytes(&recording->ordered_events) <= recording->most_held_bytes + MIB);
	     i++) {
		if (!record && !(record = next_of(part)))
			break;
		has_ended = take_record(recording, record);
		record = NULL;
	}
	part->time_ns = part == recording->parts.items ? 0 : recording->ordered_events.last_ns;
	return has_ended;
}

bool recording_read(struct recording *recording)
{
	if (recording->ripe_ns == NEVER)
		return false;
	for (struct part *part; (part = choose_part(recording));) {
		if (read_turn(recording, part))
			return true;
		if (ordered_events_bytes(&recording->ordered_events) > recording->most_held_bytes) {
			recording->ripe_ns = ordered_events_middle_ns(&recording->ordered_events);
			recording->was_forced = true;
			return true;
		}
	}
	recording->ripe_ns = NEVER;
	return true;
}

struct span recording_span(const struct recording *recording)
{
	const struct span all = recording->ordered_events.span;

	return all.from_ns <= recording->ripe_ns && all.to_ns
	               ? (struct span){ all.from_ns, MIN(all.to_ns, recording->ripe_ns) }
	               : (struct span){ 0 };
}

struct sample_batch *recording_take(struct recording *recording, struct grid grid)
{
	struct sample_batch *const batch = &recording->ordered_events.batch;

	ordered_events_count(&recording->ordered_events, MIN(recording->ripe_ns, MAX(recording->latest_ns, 1)), grid,
	                     recording->ripe_ns == NEVER);
	vector_for_each(change, &batch->sideband) {
		const bool is_map = change->kind == SIDEBAND_MAP || change->kind == SIDEBAND_KERNEL_MAP;
		const bool is_kernel = is_map && text_starts_with(change->name, "[kernel.kallsyms]");

		if (is_map && !change->map.file.build_id.size && change->time_ns <= batch->complete_ns) {
			const struct build_id id = perf_header_build_id(&recording->header,
			                                                is_kernel ? "[kernel.kallsyms]" : change->name);

			if (id.size &&
			    !(recording->is_of_this_host && replaced_files_have(&recording->replaced_files, change)))
				change->map.file = (struct file_identity){ .build_id = id };
		}
	}
	return batch;
}

static bool add_part(struct recording *recording, int fd, uint64_t size)
{
	struct stat status;

	if (fd < 0)
		return false;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		recording->size += MIN((uint64_t)status.st_size, size);
	vector_push(&recording->parts, (struct part){ .stream = perf_stream_create(fd, size) });
	return true;
}

static bool open_parts(struct recording *recording, int given_fd, const id_vector *parts, struct error *error)
{
	struct stat status;
	const bool is_folder = fstat(given_fd, &status) == 0 && S_ISDIR(status.st_mode);
	AUTO_CLOSE int folder_fd = is_folder ? given_fd : -1;
	AUTO_CLOSE int fd = is_folder ? openat(folder_fd, "data", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : given_fd;

	if (fd < 0)
		return FAIL(error, ERROR_SYSTEM, "it is a directory, and not one that perf record has written");
	recording->written_ns = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? timespec_ns(status.st_mtim)
	                                                                           : clock_read_ns(CLOCK_REALTIME);
	if (!perf_header_read(&recording->header, &fd, error))
		return false;
	if (recording->header.is_directory && !is_folder && !parts->count)
		return FAIL(error, ERROR_SYSTEM, "it is a part of a recording. Name the directory that it is in");
	add_part(recording, take_fd(&fd), recording->header.data_size);
	for (size_t i = 0; recording->header.is_directory && i < parts->count; i++)
		if (!add_part(recording, fcntl(parts->items[i], F_DUPFD_CLOEXEC, 0), SIZE_UNKNOWN))
			return FAIL(error, ERROR_SYSTEM, "%m");
	for (bool has_more = is_folder; has_more && recording->parts.count <= MAX_CPUS;) {
		AUTO_FREE char *name = easprintf("data.%zu", recording->parts.count - 1);

		has_more =
			add_part(recording, openat(folder_fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC), SIZE_UNKNOWN);
		if (!has_more && errno != ENOENT)
			return FAIL(error, ERROR_SYSTEM, "%s: %m", name);
	}
	return true;
}

static bool has_dated_samples(const struct perf_header *header)
{
	vector_for_each(attr, &header->attrs)
		if (attr->attr.sample_type & PERF_SAMPLE_TIME)
			return true;
	return false;
}

/* A pipe names its events among its first records. */
static bool read_to_first_sample(struct recording *recording, struct error *error)
{
	struct part *const part = recording->parts.items;

	for (const struct perf_event_header *record;
	     ordered_events_bytes(&recording->ordered_events) <= recording->most_held_bytes &&
	     (record = next_of(part));) {
		recording->has_times = has_dated_samples(&recording->header);
		if (record->type == PERF_RECORD_SAMPLE) {
			recording->first_sample = record;
			break;
		}
		take_record(recording, record);
	}
	recording->has_times = has_dated_samples(&recording->header);
	perf_header_read_tracing_data(&recording->header, perf_stream_tracing_data(part->stream));
	return perf_stream_end(part->stream) != STREAM_NEEDS_ZSTD ||
	       FAIL(error, ERROR_SYSTEM, "it is compressed, and this ptop was built without libzstd");
}

struct recording *recording_open(int fd, const id_vector *parts, size_t most_held_bytes, event_vector *events,
                                 struct error *error)
{
	struct recording *const recording = ecalloc(1, sizeof(*recording));

	recording->most_held_bytes = most_held_bytes;
	ordered_events_init(&recording->ordered_events, most_held_bytes / 2);
	map_init(&recording->totals, offsetof(struct total, value), sizeof(struct total));
	if (open_parts(recording, fd, parts, error) && read_to_first_sample(recording, error) &&
	    perf_header_check_limits(&recording->header, error) &&
	    perf_attrs_to_events(&recording->header, events, error)) {
		struct utsname system = { 0 };

		uname(&system);
		recording->is_of_this_host = strcmp(recording->header.host, system.nodename) == 0;
		replaced_files_init(&recording->replaced_files, recording->written_ns,
		                    recording->header.last_sample_ns);
		return recording;
	}
	recording_close(recording);
	return NULL;
}

void recording_close(struct recording *recording)
{
	vector_for_each(part, &recording->parts)
		perf_stream_destroy(part->stream);
	vector_deinit(&recording->parts);
	perf_header_deinit(&recording->header);
	ordered_events_deinit(&recording->ordered_events);
	map_deinit(&recording->totals);
	replaced_files_deinit(&recording->replaced_files);
	free(recording);
}

const struct perf_header *recording_header(const struct recording *recording)
{
	return &recording->header;
}

uint64_t recording_written_ns(const struct recording *recording)
{
	return recording->written_ns;
}

bool recording_has_times(const struct recording *recording)
{
	return recording->has_times;
}

uint64_t recording_progress(const struct recording *recording, uint64_t *size)
{
	uint64_t done = 0;

	vector_for_each(part, &recording->parts)
		done += perf_stream_offset(part->stream);
	*size = recording->size;
	return done;
}

/* To free; NULL if it was read to its end. */
static char *explain_end(const struct recording *recording)
{
	vector_for_each(part, &recording->parts) {
		const enum stream_end end = perf_stream_end(part->stream);

		if (end == STREAM_DAMAGED)
			return easprintf("is damaged after %" PRIu64 " bytes of records",
			                 perf_stream_offset(part->stream));
		if (end == STREAM_UNREADABLE)
			return easprintf("cannot be read to its end (%s)", strerror(part->code));
		if (end == STREAM_NEEDS_ZSTD)
			return estrdup("is compressed in part, and this ptop was built without libzstd");
		if (end == STREAM_CUT)
			return estrdup("is cut short");
	}
	return recording->header.lacks_end ? estrdup("was never finished, or is cut short") : NULL;
}

void recording_add_notices(const struct recording *recording, notice_vector *notices)
{
	AUTO_FREE char *end = explain_end(recording);

	if (end)
		notices_add(notices, NOTICE_TRUNCATED, "The recording %s. These are its whole records up to there%s.",
		            end, recording->header.lacks_end ? "; the build ids at its end are missing" : "");
	if (!recording->ordered_events.span.to_ns)
		notices_add(notices, NOTICE_RECORDING, "The recording has no samples.");
	else if (!recording->has_times)
		notices_add(notices, NOTICE_RECORDING,
		            "The recording has no times, so it counts as one second and its rates are totals.");
	if (recording->has_raw_stack)
		notices_add(notices, NOTICE_RECORDING,
		            "The recording has a hardware trace, which ptop does not decode. perf inject --itrace "
		            "makes samples of it.");
	if (recording->is_out_of_order)
		notices_add(notices, NOTICE_RECORDING,
		            "Some records came too late to be put in order, so their samples may lack their names or "
		            "have earlier ones. Give it more --memory.");
}
