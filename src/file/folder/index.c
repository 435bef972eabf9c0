#include "src/file/folder/index.h"

#include <errno.h>
#include <fcntl.h>

#include "src/base/hash.h"
#include "src/file/pprof/read.h"
#include "src/profile/archive/merge.h"
#include "src/report/progress.h"

#define LAST_TIME_NS (UINT64_C(1) << 62)

const struct file_facts *folder_index_facts_of(const struct folder_index *index, const struct listed_file *file)
{
	return map_find(&index->known, &file->identity);
}

static struct file_facts *facts_of(struct folder_index *index, const struct listed_file *file)
{
	return map_insert(&index->known, &file->identity, NULL);
}

static bool has_times(const struct archive *archive, struct error *error)
{
	return (archive->info.began_ns && !archive->info.began_is_guess && archive->slices.count &&
	        archive->info.began_ns < LAST_TIME_NS - archive_span(archive).to_ns) ||
	       FAIL(error, ERROR_SYSTEM, "it does not say when it was taken");
}

/* A file that has gone has not failed: the recorder has merged it into another. */
static struct archive *read_file(struct folder_index *index, const struct listed_file *file, enum pprof_parts parts)
{
	AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	const bool has_gone = fd < 0 && errno == ENOENT;
	struct error error;

	error_set(&error, ERROR_SYSTEM, "%m");

	struct archive *const archive = fd < 0 ? NULL : pprof_read(fd, parts, &error);
	if (archive && has_times(archive, &error))
		return archive;
	archive_destroy(archive);
	index->is_stale = true;
	if (!has_gone && !facts_of(index, file)->failure)
		facts_of(index, file)->failure = estrdup(error.message);
	return NULL;
}

struct archive *folder_index_read(struct folder_index *index, const struct listed_file *file)
{
	return read_file(index, file, PPROF_ALL);
}

/* Files of one run, as from saving it twice, are numbered by their times. Other programs' files name no run. */
static struct recorded_name name_of(const struct archive *archive, const char *path)
{
	const struct run_info *const info = &archive->info;
	const struct span span = archive_span(archive);

	return (struct recorded_name){ { info->began_ns + span.from_ns, info->began_ns + span.to_ns },
		                       hash_string(hash_string(info->began_ns, info->host),
		                                   *info->target ? info->target : path),
		                       span.from_ns,
		                       span.to_ns - 1 };
}

/* What the user has chosen for a metric stays, unless it is only now that the metric gets the formula of a CPU. */
static void adopt_new_metric(struct archive *facts, const struct metric *metric)
{
	const struct metric *const known = metrics_find(&facts->metrics, metric->name);

	if (!known ||
	    (metric_is_of_cpu(known) && metric_is_of_cpu(metric) && strcmp(known->formula, metric->formula) != 0))
		archive_adopt_metric(facts, metric);
}

/* Returns NULL if the file cannot be read. */
static const struct file_facts *read_facts(struct folder_index *index, const struct listed_file *file)
{
	const struct file_facts *const known = facts_of(index, file);
	uint8_t events[MAX_EVENTS];

	if (known->failure || known->is_read)
		return known->failure ? NULL : known;

	struct archive *const archive = read_file(index, file, file->is_recorded ? PPROF_NOTES : PPROF_ALL);
	if (!archive)
		return NULL;

	struct file_facts *const facts = facts_of(index, file);
	struct history history = archive_history(archive);

	archive_map_events(index->facts, archive, events);
	vector_for_each(metric, &archive->metrics)
		adopt_new_metric(index->facts, metric);
	history_append(&facts->history, &history, events);
	facts->name = file->is_recorded ? file->name : name_of(archive, file->path);
	facts->host = hash_string(0, archive->info.host);
	facts->interval_ns = archive->info.interval_ns;
	facts->event = events[archive->info.event] % MAX_EVENTS;
	facts->is_read = true;
	history_deinit(&history);
	archive_destroy(archive);
	return facts;
}

/* A file comes before those that it contains. Of two with the same intervals, the smaller has less detail. */
static int compare_files(const void *left, const void *right)
{
	const struct listed_file *const a = left, *const b = right;

	if (a->name.recorder != b->name.recorder)
		return COMPARE(a->name.recorder, b->name.recorder);
	if (a->name.first != b->name.first)
		return COMPARE(a->name.first, b->name.first);
	return a->name.last != b->name.last ? COMPARE(b->name.last, a->name.last) : COMPARE(a->bytes, b->bytes);
}

static void name_other_files(struct folder_index *index)
{
	struct progress progress = progress_begin();

	vector_for_each(file, &index->list.files) {
		const struct file_facts *const facts = file->is_recorded ? NULL : read_facts(index, file);

		file->name = facts ? facts->name : file->name;
		if (index->shows_progress)
			progress_show(&progress, "Reading", *index->paths->items,
			              (uint64_t)(file - index->list.files.items), index->list.files.count);
	}
	progress_end(&progress);
}

static bool contains(const struct recorded_name *outer, const struct recorded_name *inner)
{
	return outer->recorder == inner->recorder && inner->last <= outer->last;
}

static void build_tree(struct folder_index *index)
{
	VECTOR(size_t) open = { 0 }; /* the files that may contain the next, outermost first */

	vector_for_each(file, &index->list.files) {
		const struct file_facts *const facts = folder_index_facts_of(index, file);

		while (open.count &&
		       !contains(&index->files.items[open.items[open.count - 1]].listed->name, &file->name))
			open.count--;
		if ((facts && facts->failure) || (!open.count && !read_facts(index, file))) {
			if (folder_index_facts_of(index, file)->failure)
				vector_push(&index->damaged, file);
			continue;
		}
		vector_push(&open, index->files.count);
		vector_push(&index->files, (struct indexed_file){ .listed = file });
		vector_for_each(outer, &open)
			index->files.items[*outer].end = index->files.count;
	}
	vector_deinit(&open);
}

static void forget_unlisted(struct folder_index *index)
{
	vector_for_each(file, &index->damaged)
		facts_of(index, *file)->is_listed = true;
	vector_for_each(file, &index->list.files)
		if (!file->is_recorded)
			facts_of(index, file)->is_listed = true;
	folder_index_for_each_root(root, index)
		facts_of(index, root->listed)->is_listed = true;
	for (size_t i = index->known.count; i--;) {
		struct file_facts *const facts = map_at(&index->known, i);

		if (facts->is_listed) {
			facts->is_listed = false;
			continue;
		}
		free(facts->failure);
		history_deinit(&facts->history);
		map_remove(&index->known, &(uint64_t){ facts->identity });
	}
}

static void sum_up(struct folder_index *index)
{
	struct span span = { 0 };
	struct map hosts;

	map_init(&hosts, sizeof(uint64_t), sizeof(uint64_t));
	folder_index_for_each_root(root, index) {
		const struct file_facts *const facts = folder_index_facts_of(index, root->listed);

		if (facts->name.span.to_ns > span.to_ns) {
			index->facts->info.interval_ns = facts->interval_ns;
			index->facts->info.event = facts->event;
		}
		span_include(&span, facts->name.span);
		map_insert(&hosts, &facts->host, NULL);
	}
	vector_for_each(file, &index->damaged)
		if (span.to_ns)
			span_include(&span, (*file)->is_recorded ? (*file)->name.span : (struct span){ 0 });
	index->span = span.to_ns ? span : index->span;
	index->host_count = hosts.count;
	map_deinit(&hosts);
}

static bool read_list(struct folder_index *index, struct error *error)
{
	file_list_deinit(&index->list);
	index->files.count = index->damaged.count = 0;
	index->is_stale = false;

	const bool ok = file_list_read(&index->list, index->paths, error);
	if (!ok && index->shows_progress)
		return false;
	name_other_files(index);
	vector_sort(&index->list.files, compare_files);
	build_tree(index);
	forget_unlisted(index);
	sum_up(index);
	index->is_stale |= !ok;
	return ok;
}

bool folder_index_init(struct folder_index *index, const string_vector *paths, struct error *error)
{
	*index = (struct folder_index){ .paths = paths,
		                        .facts = ecalloc(1, sizeof(struct archive)),
		                        .shows_progress = true };
	map_init(&index->known, sizeof(uint64_t), sizeof(struct file_facts));

	const bool is_listed = read_list(index, error);
	index->shows_progress = false;
	if (!is_listed || index->files.count)
		return is_listed;
	if (index->damaged.count)
		return FAIL(error, ERROR_SYSTEM, "cannot open %s: %s", index->damaged.items[0]->path,
		            folder_index_facts_of(index, index->damaged.items[0])->failure);
	return FAIL(
		error, ERROR_SYSTEM,
		"cannot open %s: it is a folder without saved profiles. A recorder writes its first after one interval",
		*paths->items);
}

bool folder_index_refresh(struct folder_index *index)
{
	struct error ignored;
	const bool has_changed = index->is_stale || file_list_has_changed(&index->list);

	if (has_changed)
		read_list(index, &ignored);
	return has_changed;
}

void folder_index_deinit(struct folder_index *index)
{
	file_list_deinit(&index->list);
	index->files.count = index->damaged.count = 0;
	forget_unlisted(index);
	vector_deinit(&index->files);
	vector_deinit(&index->damaged);
	map_deinit(&index->known);
	archive_destroy(index->facts);
}
