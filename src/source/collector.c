#include "src/source/collector.h"

#include "src/base/thread.h"
#include "src/profile/query_run.h"
#include "symbols/helpers/parser.h"

/* How long an answer waits for symbols. The screen is redrawn when late ones arrive, but printed output is final. */
#define SCREEN_TIMEOUT_NS (50 * MILLISECOND)
#define BATCH_TIMEOUT_NS (15 * SECOND)

/* No wakeup reports that workers are stuck or that a download has timed out, so a pending query polls. */
#define RECHECK_NS (200 * MILLISECOND)

/* A query that still needs an answer. The times are clock times. */
struct pending_query {
	bool is_pending;
	bool is_answered;       /* a partial answer has been sent; the next waits with no timeout */
	uint64_t timeout_ns;    /* how long the query waits for symbols */
	uint64_t ready_ns;      /* when the query's window became complete; 0 until then */
	uint64_t names_from_ns; /* all the query's symbols had been requested by this time; 0 until then */
};

struct collector {
	struct source *source;
	struct loaded_profile *baseline;
	struct mailbox *mailbox;
	pthread_t thread;
	struct query query;
	struct pending_query answer, save;
	uint64_t save_to_ns;
	uint64_t batch_timeout_ns;
};

static void queue_answer(struct collector *collector, uint64_t screen_timeout_ns)
{
	const bool is_interactive = collector->source->config.is_interactive;

	collector->answer = (struct pending_query){ .is_pending = true,
		                                    .timeout_ns = is_interactive ? screen_timeout_ns
		                                                                 : collector->batch_timeout_ns };
}

/* Returns false if the collector must quit. */
static bool take_requests(struct collector *collector)
{
	struct source *const source = collector->source;
	const uint32_t requests = mailbox_take_requests(collector->mailbox, &collector->query);
	struct edit edit;
	struct error error;

	if (requests & REQUEST_QUIT)
		return false;
	while (requests & REQUEST_EDITS && mailbox_take_edit(collector->mailbox, &edit))
		if (!source->ops->edit(source, &edit, &error))
			mailbox_refuse(collector->mailbox, error.message);
	if (requests & REQUEST_CHOICES)
		mailbox_offer(collector->mailbox, source->ops->list_choices(source));
	if (requests & REQUEST_SAVE) {
		collector->save_to_ns = source->ops->end_ns(source);
		collector->save =
			(struct pending_query){ .is_pending = true, .timeout_ns = source->ops->save_timeout_ns };
	}
	if (requests & REQUEST_QUERY)
		queue_answer(collector, 0);
	if (requests & REQUEST_FINISH)
		collector->answer.timeout_ns = collector->batch_timeout_ns = source->ops->interrupted_timeout_ns;
	if (source->ops->control)
		source->ops->control(source, requests);
	return true;
}

/* Stuck workers are not waited for, so that an unresponsive file server cannot hold up a snapshot for long. */
static bool may_wait(const struct collector *collector, const struct pending_query *pending)
{
	return (pending->is_answered || now_ns() < pending->ready_ns + pending->timeout_ns) &&
	       !(pending->names_from_ns && workers_are_stuck(collector->source->workers));
}

static struct loaded_profile *baseline_of(const struct collector *collector, const struct query *query)
{
	return query->baseline.kind == BASELINE_FILE ? collector->baseline : collector->source->baseline_window;
}

/* Runs the query, or returns NULL to wait for the workers. Sets `is_final` if no worker has more to add. */
static struct snapshot *try_query(struct collector *collector, struct pending_query *pending, const struct query *query,
                                  struct span window, bool *is_final)
{
	struct source *const source = collector->source;

	if (!pending->ready_ns)
		pending->ready_ns = now_ns();
	if (!pending->names_from_ns && !ingest_has_parked(&source->profile->ingest, window.to_ns))
		pending->names_from_ns = now_ns() + 1;
	*is_final = pending->names_from_ns && profile_has_names(source->profile, pending->names_from_ns);
	if (!*is_final && may_wait(collector, pending))
		return NULL;

	/* Only the query itself can tell which lines, code and debug files it lacks. */
	struct snapshot *const snapshot = query_run(source->profile, baseline_of(collector, query), query, window);
	*is_final &= !snapshot->is_partial;
	if (!*is_final && !pending->is_answered && may_wait(collector, pending)) {
		snapshot_destroy(snapshot);
		return NULL;
	}
	source->ops->describe(source, snapshot);
	return snapshot;
}

/*
 * --fail-if needs every row's change in cost, whatever the output's format, order and filters leave of them. Returns
 * false to wait for the workers, which are still reading the labels of such rows.
 */
static bool publish_changes(struct collector *collector, const struct query *shown, struct span window)
{
	const struct query query = { .from_ns = shown->from_ns,
		                     .to_ns = shown->to_ns,
		                     .keys = shown->keys,
		                     .sort_event = shown->sort_event,
		                     .order = { .kind = BY_DELTA, .index = COST_DELTA },
		                     .baseline = shown->baseline,
		                     .hides_callers = true };
	struct snapshot *const changes = query_run(collector->source->profile, collector->baseline, &query, window);

	if (changes->is_partial && may_wait(collector, &collector->answer)) {
		snapshot_destroy(changes);
		return false;
	}
	mailbox_publish_changes(collector->mailbox, changes);
	return true;
}

static void answer(struct collector *collector)
{
	struct source *const source = collector->source;
	struct span window;
	bool is_final;

	if (!collector->answer.is_pending || !source->ops->window(source, &collector->query, &window))
		return;

	struct snapshot *const snapshot =
		try_query(collector, &collector->answer, &collector->query, window, &is_final);
	if (!snapshot)
		return;
	if (source->config.options->has_fail_if && !publish_changes(collector, &snapshot->query, window)) {
		snapshot_destroy(snapshot);
		return;
	}

	AUTO_FREE char *sandbox = parser_explain_sandbox();
	if (sandbox)
		notices_add(&snapshot->notices, NOTICE_NO_SANDBOX, "%s", sandbox);
	mailbox_publish(collector->mailbox, snapshot);
	collector->answer.is_pending = collector->answer.is_answered = !is_final && source->config.is_interactive;

	/* A printed window is discarded at once, so that a late sample counts in the next one rather than in none. */
	if (!source->config.is_interactive && source->ops->discard) {
		collector->query.from_ns = collector->query.to_ns;
		source->ops->discard(source, &collector->query);
	}
}

/* A save waits longer than an answer, because symbols and source lines cannot be added to the file later. */
static void save(struct collector *collector)
{
	if (!collector->save.is_pending)
		return;

	const struct query query = query_for_saving(&collector->query);
	bool is_final;
	struct snapshot *const snapshot =
		try_query(collector, &collector->save, &query, (struct span){ 0, collector->save_to_ns }, &is_final);

	collector->save.is_pending = !snapshot;
	if (snapshot)
		mailbox_publish_to_save(collector->mailbox, snapshot);
}

static uint64_t deadline_of(const struct pending_query *pending)
{
	if (!pending->is_pending || !pending->ready_ns)
		return NEVER;
	return MIN(now_ns() + RECHECK_NS, pending->is_answered ? NEVER : pending->ready_ns + pending->timeout_ns);
}

static void *run(void *argument)
{
	struct collector *const collector = argument;
	struct source *const source = collector->source;

	while (take_requests(collector)) {
		bool has_finished = workers_finish(source->workers);

		has_finished |= annotation_cache_finish(dso_cache_annotations(source->profile->store.dsos));
		if (source->ops->advance(source, &collector->query, has_finished) && source->config.is_interactive &&
		    (!collector->answer.is_pending || collector->answer.is_answered))
			queue_answer(collector, SCREEN_TIMEOUT_NS);
		answer(collector);
		save(collector);
		source->ops->wait(source, MIN(deadline_of(&collector->answer), deadline_of(&collector->save)));
	}
	return NULL;
}

struct collector *collector_start(struct source *source, struct loaded_profile *baseline, struct mailbox *mailbox,
                                  const struct query *first, struct error *error)
{
	struct collector *const collector = emalloc(sizeof(*collector));

	*collector = (struct collector){ .source = source,
		                         .baseline = baseline,
		                         .mailbox = mailbox,
		                         .query = *first,
		                         .batch_timeout_ns = source->batch_timeout_ns ? source->batch_timeout_ns
		                                                                      : BATCH_TIMEOUT_NS };
	queue_answer(collector, SCREEN_TIMEOUT_NS);
	if ((!source->ops->start || source->ops->start(source, first, error)) &&
	    thread_start(&collector->thread, "ptop-collector", 0, run, collector, error))
		return collector;
	free(collector);
	return NULL;
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	mailbox_request(collector->mailbox, REQUEST_QUIT, NULL);
	pthread_join(collector->thread, NULL);
	free(collector);
}
