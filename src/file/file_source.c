#include "src/file/file_source.h"

#include "events/parse/grammar.h"
#include "src/base/thread.h"

/* How long a printed snapshot waits for code and debug files. */
#define BATCH_PATIENCE_NS (15 * SECOND)
#define SAVE_PATIENCE_NS (120 * SECOND)
#define RECHECK_NS (200 * MILLISECOND)

struct file_source {
	struct file_source_config config;
	pthread_t thread;
	bool is_owed;
	uint64_t asked_ns;
	uint64_t save_by_ns; /* when a save that is owed waits no longer; else 0 */
};

bool file_source_check_keys(const struct loaded_profile *saved, const struct query *query, struct error *error)
{
	const bool is_of_data = query_sample_attr(query) == SAMPLE_ATTR_DATA;

	return query_row_events(query, &saved->archive->events) ||
	       FAIL(error, ERROR_SYSTEM, "%s has no %s. Record them with %s, or %s %s", saved->name,
	            is_of_data ? "data addresses" : "branches",
	            is_of_data ? "perf mem record, perf record -d -e page-faults" : "perf record -b", OWN_NAME,
	            is_of_data ? "-s data" : "-j any");
}

static bool bind_metrics(struct archive *archive, const struct pmus *pmus, struct error *error)
{
	metrics_bind(&archive->metrics, pmus, &archive->events);
	vector_for_each(metric, &archive->metrics) {
		if (metric->state == METRIC_ASKED && !metric->is_bound) {
			metric->state = METRIC_AUTOMATIC;
			return FAIL(error, ERROR_SYSTEM,
			            "the metric '%s' needs events that the profile does not have: %s", metric->name,
			            metric->expression.text);
		}
	}
	return true;
}

/* The configuration file asks for metrics so that a run opens their events. A profile has what it has. */
bool file_source_choose_metrics(struct loaded_profile *saved, const struct options *options, struct error *error)
{
	metric_vector *const metrics = &saved->archive->metrics;

	vector_for_each(wanted, &options->metrics) {
		struct metric *const known = metrics_find(metrics, wanted->name);
		const bool is_asked = wanted->state == METRIC_ASKED && !options->metrics_line;

		if (known && wanted->is_on_command_line)
			*known = *wanted;
		else if (known && is_asked)
			known->state = METRIC_ASKED;
		else if (!known)
			vector_push(metrics, *wanted);
		if (!known && !is_asked && wanted->state == METRIC_ASKED)
			metrics->items[metrics->count - 1].state = METRIC_AUTOMATIC;
	}
	vector_for_each(metric, metrics)
		if (!options->companions && metric->state == METRIC_AUTOMATIC)
			metric->state = METRIC_HIDDEN;
	return bind_metrics(saved->archive, options->pmus, error);
}

static bool make_edit(const struct file_source *replay, const struct edit *edit, struct error *error)
{
	struct archive *const archive = replay->config.saved->archive;
	struct metric *const hidden =
		edit->kind == EDIT_HIDE_METRIC ? metrics_find(&archive->metrics, edit->text) : NULL;

	if (hidden) {
		hidden->state = METRIC_HIDDEN;
		return true;
	}
	if (edit->kind != EDIT_SHOW_METRIC)
		return FAIL(error, ERROR_USAGE, "A saved profile has the events and stacks that it was saved with.");
	vector_for_each(metric, &archive->metrics)
		metric->is_on_command_line = false;

	const bool is_known = metrics_ask(&archive->metrics, edit->text, error);
	struct error other;
	bool is_bound = bind_metrics(archive, replay->config.pmus, is_known ? error : &other);

	for (bool rest_is_bound = is_bound; !rest_is_bound;)
		rest_is_bound = bind_metrics(archive, replay->config.pmus, &other);
	return is_known && is_bound;
}

static struct choices *list_choices(const struct archive *archive)
{
	struct choices *const choices = ecalloc(1, sizeof(*choices));

	choices->catalog = ecalloc(1, sizeof(*choices->catalog));
	vector_for_each(metric, &archive->metrics)
		vector_push(&choices->metrics, metric_choice_of(metric, metric->is_bound));
	return choices;
}

static struct snapshot *ask(const struct file_source *replay, const struct query *query)
{
	const struct loaded_profile *const saved = replay->config.saved;
	const struct run_facts *const facts = &saved->archive->facts;
	const uint64_t end_ns = saved->profile.timeline.closed_ns;
	struct snapshot *const snapshot =
		query->follows_latest
			? query_run(&saved->profile, query, minus_or_zero(end_ns, query->window_ns), end_ns)
			: query_run(&saved->profile, query, query->from_ns, MIN(query->to_ns, end_ns));

	snapshot->target = snapshot_keep_text(snapshot, *facts->target ? facts->target : saved->name);
	snapshot->file = snapshot_keep_text(snapshot, saved->name);
	snapshot->state = replay->config.is_interactive || snapshot->to_ns >= end_ns ? RUN_ENDED : RUN_SAMPLING;
	snapshot->began_ns = facts->began_ns;
	id_vector_assign(&snapshot->cpus, &facts->cpus);
	notices_add_all(&snapshot->notices, &facts->notices);
	if (replay->config.is_interactive)
		query_add_history(&saved->profile, snapshot, end_ns);
	if (snapshot->archive)
		archive_add_facts(snapshot->archive, snapshot, facts->host, facts->interval_ns);
	vector_for_each(notice, &facts->notices)
		if (snapshot->archive && notice->kind == NOTICE_TRUNCATED)
			notices_add(&snapshot->archive->facts.notices, notice->kind, "%s", notice->text);
	return snapshot;
}

/* The screen is answered at once, and again when the code that it asked for has come. */
static void answer(struct file_source *replay)
{
	struct annotation_cache *const annotations = dso_cache_annotations(replay->config.saved->profile.dsos);
	const bool may_wait = !replay->config.is_interactive && now_ns() < replay->asked_ns + BATCH_PATIENCE_NS &&
	                      !workers_are_stuck(replay->config.workers);

	if (may_wait && !annotation_cache_is_idle(annotations))
		return;

	struct snapshot *const snapshot = ask(replay, &replay->config.query);
	const bool lacks = annotation_cache_submit(annotations) || !annotation_cache_is_idle(annotations);

	replay->is_owed = lacks && (may_wait || replay->config.is_interactive);
	if (lacks && may_wait)
		snapshot_destroy(snapshot);
	else
		mailbox_publish(replay->config.mailbox, snapshot);
}

/* It waits for the lines of a recording, which cannot be added later. */
static void save(struct file_source *replay)
{
	struct annotation_cache *const annotations = dso_cache_annotations(replay->config.saved->profile.dsos);
	const struct query query = query_for_saving(&replay->config.query);
	const bool may_wait = now_ns() < replay->save_by_ns && !workers_are_stuck(replay->config.workers);

	if (may_wait && !annotation_cache_is_idle(annotations))
		return;

	struct snapshot *const snapshot = ask(replay, &query);
	if (annotation_cache_submit(annotations) && may_wait) {
		snapshot_destroy(snapshot);
		return;
	}
	mailbox_hand_over(replay->config.mailbox, snapshot);
	replay->save_by_ns = 0;
}

/* False to quit. */
static bool take_requests(struct file_source *replay)
{
	struct mailbox *const mailbox = replay->config.mailbox;
	const uint32_t requests = mailbox_take_requests(mailbox, &replay->config.query);
	struct edit edit;
	struct error error;

	while (requests & REQUEST_EDITS && mailbox_take_edit(mailbox, &edit))
		if (!make_edit(replay, &edit, &error))
			mailbox_refuse(mailbox, error.message);
	if (requests & REQUEST_CHOICES)
		mailbox_offer(mailbox, list_choices(replay->config.saved->archive));
	if (requests & REQUEST_SAVE)
		replay->save_by_ns = now_ns() + SAVE_PATIENCE_NS;
	if (requests & (REQUEST_QUERY | REQUEST_FINISH))
		replay->asked_ns = requests & REQUEST_FINISH ? 0 : now_ns();
	replay->is_owed |= (requests & REQUEST_QUERY) != 0;
	return !(requests & REQUEST_QUIT);
}

static void *run(void *argument)
{
	struct file_source *const replay = argument;
	struct annotation_cache *const annotations = dso_cache_annotations(replay->config.saved->profile.dsos);
	struct pollfd wakeup = { .fd = replay->config.mailbox->request_fd, .events = POLLIN };

	for (; take_requests(replay);
	     poll_until(&wakeup, 1, replay->is_owed || replay->save_by_ns ? now_ns() + RECHECK_NS : NEVER)) {
		workers_finish(replay->config.workers);
		replay->is_owed |= annotation_cache_finish(annotations) && replay->config.is_interactive;
		if (replay->is_owed)
			answer(replay);
		if (replay->save_by_ns)
			save(replay);
	}
	return NULL;
}

struct file_source *file_source_start(const struct file_source_config *config, struct error *error)
{
	struct file_source *const replay = ecalloc(1, sizeof(*replay));

	*replay = (struct file_source){ .config = *config, .is_owed = true, .asked_ns = now_ns() };
	if (thread_start(&replay->thread, "ptop-replay", 0, run, replay, error))
		return replay;
	free(replay);
	return NULL;
}

void file_source_destroy(struct file_source *replay)
{
	if (!replay)
		return;
	mailbox_request(replay->config.mailbox, REQUEST_QUIT, NULL);
	pthread_join(replay->thread, NULL);
	free(replay);
}
