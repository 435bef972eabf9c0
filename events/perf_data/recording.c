#include "events/perf_data/recording.h"

#include <sys/utsname.h>

#include "events/perf_data/auxtrace.h"
#include "events/perf_data/data_files.h"
#include "events/perf_data/ordered_events.h"
#include "events/perf_data/replaced_files.h"
#include "events/perf_data/tracing_data.h"
#include "events/trace/records.h"
#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/text.h"

enum {
	MISC_FILTERED_BY_BPF = 1 << 15,

	MAX_TOTALS = 4000000,
	RECORDS_PER_CHUNK = 4096,
	RECORDS_PER_CHECK = 8 /* how often the buffered size is checked */
};

/* A counter's value at its previous sample. */
struct total {
	uint64_t id, tid;
	uint64_t value;
};

struct recording {
	struct perf_header header;
	struct data_files files;
	size_t max_buffered_bytes;
	const struct perf_event_header *first_sample; /* read by recording_open and not yet processed, or NULL */
	struct ordered_events ordered_events;
	struct auxtrace auxtrace;
	struct map totals;
	struct replaced_files replaced_files;
	uint64_t sums[MAX_EVENTS];    /* the sum of each event's periods */
	uint64_t latest_ns, round_ns; /* the latest time so far, and at the end of the previous round */
	uint64_t flush_ns;            /* records up to this time can be flushed; NEVER once all are read */
	uint64_t lost_records, lost_samples;
	bool is_from_this_host;
	bool has_trace; /* it is decoded; known once recording_open returns */
	bool has_times, was_forced, is_out_of_order;
};

static inline const struct recorded_attr *attr_of(const struct recording *recording,
                                                  const struct perf_event_header *record)
{
	const struct perf_header *const header = &recording->header;
	const uint64_t id = header->attrs.count > 1 ? record_id_as(record, &header->attrs.items->layout) : 0;
	const struct recorded_attr *const attr = id ? recorded_attrs_find(&header->attrs, id) : NULL;

	return attr || (id && record->type == PERF_RECORD_SAMPLE) ? attr : header->attrs.items;
}

/*
 * Returns the time to use for a record. perf dates its own off-CPU samples near the maximum time, so those get the
 * latest time seen, like records without a time.
 */
static uint64_t note_time(struct recording *recording, uint64_t time_ns, bool is_known)
{
	if (!recording->has_times)
		return ++recording->latest_ns;
	if (!is_known || time_ns > INT64_MAX / 2)
		return recording->latest_ns;
	recording->latest_ns = MAX(recording->latest_ns, time_ns);
	return time_ns;
}

/* A recording ends with its last sample, so losses are dated no later than that. A `time_ns` of 0 means unknown. */
static void add_losses(struct recording *recording, uint64_t time_ns, const struct losses *losses)
{
	const uint64_t last_ns = recording->ordered_events.span.to_ns,
		       at_ns = time_ns ? MIN(time_ns, last_ns) : last_ns;

	sample_batch_add_losses(&recording->ordered_events.batch, (struct span){ at_ns, at_ns }, losses);
}

/* Drops a sample that would make the event's total too large for a saved profile, which only damage can cause. */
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

/* Splits a sample with PERF_SAMPLE_READ into one for each counter, weighted by its increase since the last sample. */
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
			recording->header.attrs.count > 1 ? recorded_attrs_find(&recording->header.attrs, count.id)
							  : leader;

		if (!total || !member) {
			add_losses(recording, 0, &(struct losses){ .dropped = 1 });
			continue;
		}

		/* The member's sample has the leader's layout. */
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

	/* The branches count even if the sample itself does not. */
	if (attr->is_event && sample.branches.left)
		ordered_events_add_branches(&recording->ordered_events, &sample, &attr->layout);
}

/* The records that perf synthesizes do not identify the event that requested build ids, so any event counts. */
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

	/*
	 * perf synthesizes a FORK for each task that already runs. Such a task must not inherit its parent's mappings.
	 */
	const bool is_dated = !layout->lacks_sample_id && layout->sample_type & PERF_SAMPLE_TIME;
	if (sideband.kind == SIDEBAND_FORK &&
	    (record->misc & PERF_RECORD_MISC_FORK_EXEC || (is_dated && !sideband.time_ns)))
		return;

	/* Android's interpreter runs code from files that are not executable. */
	if (sideband.kind == SIDEBAND_DATA_MAP && recording->header.sections.is_simpleperf && *sideband.name == '/' &&
	    sideband.name[1] != '/' && !strstr(sideband.name, ".so"))
		sideband.kind = SIDEBAND_MAP;
	sideband.time_ns = note_time(recording, sideband.time_ns, is_dated);
	recording->is_out_of_order |=
		recording->was_forced && sideband.time_ns && sideband.time_ns < recording->flush_ns;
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

/* Newer perf writes the counters' own loss counts at the end, which repeat what the LOST records reported. */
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

static bool is_of_trace(const struct recording *recording, const struct perf_event_header *record)
{
	return recording->auxtrace.config.format && recording->header.attrs.count &&
	       (record->type == PERF_RECORD_ITRACE_START || record->type == PERF_RECORD_AUX ||
	        record->type == RECORD_AUXTRACE || record->type == PERF_RECORD_TEXT_POKE ||
	        record->type == PERF_RECORD_SWITCH_CPU_WIDE);
}

/* The span includes the trace, because the slices are fitted to the span. */
static void take_trace(struct recording *recording, const struct perf_event_header *record, struct perf_stream *stream)
{
	struct ordered_events *const ordered_events = &recording->ordered_events;
	const struct record_layout *const layout = &attr_of(recording, record)->layout;
	uint64_t start_ns = record->type == PERF_RECORD_ITRACE_START ? record_time_ns(record, layout) : 0;
	struct trace_record trace;

	if (record->type == RECORD_AUXTRACE) {
		auxtrace_take_chunk(&recording->auxtrace, record, stream, ordered_events->span.to_ns,
		                    &ordered_events->batch);
	} else if (record->type == PERF_RECORD_ITRACE_START && recording->has_times && start_ns) {
		start_ns = note_time(recording, start_ns, true);
		span_include(&ordered_events->span, (struct span){ start_ns, start_ns });
	} else if (record_to_trace(record, layout, &trace)) {
		trace.time_ns = MAX(note_time(recording, trace.time_ns, trace.time_ns), 1);
		if (trace.kind == TRACE_PIECE)
			span_include(&ordered_events->span, (struct span){ trace.time_ns, trace.time_ns });
		auxtrace_take_record(&recording->auxtrace, trace, &ordered_events->batch);
	}
}

/*
 * Processes a record, and returns whether it ends a round. All records that are earlier than the end of one round have
 * been written by the end of the next.
 */
static bool take_record(struct recording *recording, const struct perf_event_header *record, struct perf_stream *stream)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		take_sample(recording, record);
	} else if (record->type == RECORD_FINISHED_ROUND && recording->files.all.count == 1) {
		const uint64_t joined_ns = deferred_chains_earliest_ns(&recording->ordered_events.deferred) - 1;

		recording->flush_ns = MAX(recording->flush_ns, MIN(recording->round_ns, joined_ns));
		recording->round_ns = recording->latest_ns;
		return true;
	} else if (recording->has_trace && is_of_trace(recording, record)) {
		take_trace(recording, record, stream);
	} else if (record->type >= RECORD_ATTR) {
		auxtrace_take_info(&recording->auxtrace, record);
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

/* Reads a limited number of records from one data file. Returns whether a round has ended. */
static bool read_chunk(struct recording *recording, struct data_file *file)
{
	const struct perf_event_header *record = recording->first_sample;
	bool has_ended = false;

	recording->first_sample = NULL;
	for (size_t i = 0; i < RECORDS_PER_CHUNK && !has_ended &&
	                   (i % RECORDS_PER_CHECK ||
	                    ordered_events_bytes(&recording->ordered_events) <= recording->max_buffered_bytes + MIB);
	     i++) {
		if (!record && !(record = data_file_next(file)))
			break;
		has_ended = take_record(recording, record, file->stream);
		record = NULL;
	}
	data_files_advance(&recording->files, file, recording->ordered_events.last_ns);
	return has_ended;
}

bool recording_read(struct recording *recording)
{
	if (recording->flush_ns == NEVER)
		return false;
	for (struct data_file *file; (file = data_files_choose(&recording->files));) {
		if (read_chunk(recording, file))
			return true;
		if (ordered_events_bytes(&recording->ordered_events) > recording->max_buffered_bytes) {
			recording->flush_ns = ordered_events_middle_ns(&recording->ordered_events);
			recording->was_forced = true;
			return true;
		}
	}
	auxtrace_finish(&recording->auxtrace, recording->ordered_events.span.to_ns, &recording->ordered_events.batch);
	recording->flush_ns = NEVER;
	return true;
}

struct span recording_span(const struct recording *recording)
{
	const struct span all = recording->ordered_events.span;

	return all.from_ns <= recording->flush_ns && all.to_ns
	               ? (struct span){ all.from_ns, MIN(all.to_ns, recording->flush_ns) }
	               : (struct span){ 0 };
}

struct sample_batch *recording_take(struct recording *recording, struct grid grid)
{
	struct sample_batch *const batch = &recording->ordered_events.batch;

	ordered_events_count(&recording->ordered_events, MIN(recording->flush_ns, MAX(recording->latest_ns, 1)), grid,
	                     recording->flush_ns == NEVER);
	vector_for_each(record, &batch->sideband) {
		const bool is_map = record->kind == SIDEBAND_MAP || record->kind == SIDEBAND_KERNEL_MAP;
		const bool is_kernel = is_map && text_starts_with(record->name, "[kernel.kallsyms]");

		if (is_map && !record->map.file.build_id.size && record->time_ns <= batch->complete_ns) {
			const struct build_id id = perf_sections_build_id(
				&recording->header.sections, is_kernel ? "[kernel.kallsyms]" : record->name);

			if (id.size &&
			    !(recording->is_from_this_host && replaced_files_have(&recording->replaced_files, record)))
				record->map.file = (struct file_identity){ .build_id = id };
		}
	}
	return batch;
}

static bool has_dated_samples(const struct perf_header *header)
{
	vector_for_each(attr, &header->attrs)
		if (attr->attr.sample_type & PERF_SAMPLE_TIME)
			return true;
	return false;
}

/* A recording in pipe mode describes its events in its first records. */
static bool read_to_first_sample(struct recording *recording, struct error *error)
{
	struct data_file *const file = recording->files.all.items;

	for (const struct perf_event_header *record;
	     ordered_events_bytes(&recording->ordered_events) <= recording->max_buffered_bytes &&
	     (record = data_file_next(file));) {
		recording->has_times = has_dated_samples(&recording->header);
		if (record->type == PERF_RECORD_SAMPLE || is_of_trace(recording, record)) {
			recording->first_sample = record;
			break;
		}
		take_record(recording, record, file->stream);
	}
	recording->has_times = has_dated_samples(&recording->header);
	recording->has_trace = recording->auxtrace.config.format && recording->header.attrs.count;
	auxtrace_configure(&recording->auxtrace, &recording->header);
	tracing_data_name_attrs(&recording->header.attrs, perf_stream_tracing_data(file->stream));
	return perf_stream_end(file->stream) != STREAM_NEEDS_ZSTD ||
	       FAIL(error, ERROR_SYSTEM, "it is compressed, and this ptop was built without libzstd");
}

#define NOT_DECODED "a hardware trace that is not decoded: %s. perf inject --itrace makes samples of it"

static bool list_events(struct recording *recording, event_vector *events, struct error *error)
{
	const struct perf_sections *const sections = &recording->header.sections;

	if (recorded_attrs_to_events(&recording->header.attrs, sections->machine, sections->vendor,
	                             recording->has_trace, events, error))
		return true;
	return !events->count && recording->auxtrace.refusal &&
	       FAIL(error, ERROR_SYSTEM, "it has only " NOT_DECODED, recording->auxtrace.refusal);
}

struct recording *recording_open(int fd, const id_vector *parts, size_t max_buffered_bytes, event_vector *events,
                                 struct error *error)
{
	struct recording *const recording = ecalloc(1, sizeof(*recording));
	const struct perf_sections *const sections = &recording->header.sections;

	recording->max_buffered_bytes = max_buffered_bytes;
	ordered_events_init(&recording->ordered_events, max_buffered_bytes / 2);
	map_init(&recording->totals, offsetof(struct total, value), sizeof(struct total));
	if (data_files_open(&recording->files, &recording->header, fd, parts, error) &&
	    read_to_first_sample(recording, error) && perf_header_check_limits(&recording->header, error) &&
	    list_events(recording, events, error)) {
		struct utsname system = { 0 };

		uname(&system);
		recording->is_from_this_host = strcmp(sections->host, system.nodename) == 0;
		replaced_files_init(&recording->replaced_files, recording->files.written_ns, sections->last_sample_ns);
		return recording;
	}
	recording_close(recording);
	return NULL;
}

void recording_close(struct recording *recording)
{
	data_files_deinit(&recording->files);
	perf_header_deinit(&recording->header);
	ordered_events_deinit(&recording->ordered_events);
	auxtrace_deinit(&recording->auxtrace);
	map_deinit(&recording->totals);
	replaced_files_deinit(&recording->replaced_files);
	free(recording);
}

const struct perf_header *recording_header(const struct recording *recording)
{
	return &recording->header;
}

const struct trace_config *recording_trace(const struct recording *recording)
{
	return recording->has_trace ? &recording->auxtrace.config : NULL;
}

uint64_t recording_written_ns(const struct recording *recording)
{
	return recording->files.written_ns;
}

bool recording_has_times(const struct recording *recording)
{
	return recording->has_times;
}

uint64_t recording_progress(const struct recording *recording, uint64_t *size)
{
	*size = recording->files.size;
	return data_files_offset(&recording->files);
}

void recording_add_notices(const struct recording *recording, notice_vector *notices)
{
	const struct trace_config *const trace = recording_trace(recording);
	AUTO_FREE char *end = data_files_explain_end(&recording->files);

	if (!end && recording->header.is_unfinished)
		end = estrdup("was never finished, or is cut short");
	if (end)
		notices_add(notices, NOTICE_TRUNCATED, "The recording %s. These are its whole records up to there%s.",
		            end, recording->header.is_unfinished ? "; the build ids at its end are missing" : "");
	if (!recording->ordered_events.span.to_ns)
		notices_add(notices, NOTICE_RECORDING, "The recording has no samples.");
	else if (!recording->has_times)
		notices_add(notices, NOTICE_RECORDING,
		            "The recording has no times, so it counts as one second and its rates are totals.");
	if (recording->auxtrace.refusal)
		notices_add(notices, NOTICE_RECORDING, "The recording has " NOT_DECODED ".",
		            recording->auxtrace.refusal);
	if (trace && trace->format == TRACE_INTEL_PT && trace->is_cpu_wide && !trace->pt.has_times)
		notices_add(notices, NOTICE_TRACE,
		            "Record one process, or with intel_pt/mtc/ and no -k: this trace of whole CPUs lacks the "
		            "times that tell whose code ran.");
	if (recording->is_out_of_order)
		notices_add(notices, NOTICE_RECORDING,
		            "Some records came too late to be put in order, so their samples may lack their names or "
		            "have earlier ones. Give it more --memory.");
}
