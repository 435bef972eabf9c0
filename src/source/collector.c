#include "src/source/collector.h"

#include "src/base/thread.h"
#include "src/profile/query_run.h"

/* How long an answer waits for names. The screen is redrawn when late ones come; a printed snapshot is final. */
#define SCREEN_PATIENCE_NS (50 * MILLISECOND)
#define BATCH_PATIENCE_NS (15 * SECOND)

/* Nothing signals that workers have become stuck, or that a download has been given up on. */
#define RECHECK_NS (200 * MILLISECOND)

/* A query that is owed an answer. Times are of the clock. */
struct pending_query {
	bool is_owed;
	bool is_answered;       /* without some names, so the next answer is due only when all have come */
	uint64_t patience_ns;   /* how long it waits for names */
	uint64_t ready_ns;      /* since when its window has had all its samples; 0 until then */
	uint64_t names_from_ns; /* all its names had been asked for by this time; 0 until then */
};

struct collector {
	struct source *source;
	struct loaded_profile *baseline;
	struct mailbox *mailbox;
	pthread_t thread;
	struct query query;
	struct pending_query answer, save;
	uint64_t save_to_ns;
	uint64_t batch_patience_ns;
};

static void owe_answer(struct collector *collector, uint64_t screen_patience_ns)
{
	const bool is_interactive = collector->source->config.is_interactive;

	collector->answer = (struct pending_query){ .is_owed = true,
		                                    .patience_ns = is_interactive ? screen_patience_ns
		                                                                  : collector->batch_patience_ns };
}

/* False to quit. */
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
			(struct pending_query){ .is_owed = true, .patience_ns = source->ops->save_patience_ns };
	}
	if (requests & REQUEST_QUERY)
		owe_answer(collector, 0);
	if (requests & REQUEST_FINISH)
		collector->answer.patience_ns = collector->batch_patience_ns = source->ops->interrupted_patience_ns;
	if (source->ops->control)
		source->ops->control(source, requests);
	return true;
}

/* A file on a server that does not answer holds up no snapshot for long. */
static bool may_wait(const struct collector *collector, const struct pending_query *pending)
{
	return now_ns() < pending->ready_ns + pending->patience_ns &&
	       !(pending->names_from_ns && workers_are_stuck(collector->source->workers));
}

/* NULL if it is better to wait for the workers. Else `is_final` says whether the snapshot has all from them. */
static struct snapshot *try_query(struct collector *collector, struct pending_query *pending, const struct query *query,
                                  struct span window, bool *is_final)
{
	struct source *const source = collector->source;

	if (!pending->ready_ns)
		pending->ready_ns = now_ns();
	if (!pending->names_from_ns && !ingest_has_parked(&source->profile->ingest, window.to_ns))
		pending->names_from_ns = now_ns() + 1;
	*is_final = pending->names_from_ns && profile_has_names(source->profile, pending->names_from_ns);
	if (!*is_final && (pending->is_answered || may_wait(collector, pending)))
		return NULL;

	/* Only the query itself can tell which lines, code and debug files it lacks. */
	struct snapshot *const snapshot = query_run(source->profile, collector->baseline, query, window);
	*is_final &= !snapshot->is_partial;
	if (!*is_final && !pending->is_answered && may_wait(collector, pending)) {
		snapshot_destroy(snapshot);
		return NULL;
	}
	source->ops->describe(source, snapshot);
	return snapshot;
}

static void answer(struct collector *collector)
{
	struct source *const source = collector->source;
	struct span window;
	bool is_final;

	if (!collector->answer.is_owed || !source->ops->window(source, &collector->query, &window))
		return;

	struct snapshot *const snapshot =
		try_query(collector, &collector->answer, &collector->query, window, &is_final);
	if (!snapshot)
		return;
	mailbox_publish(collector->mailbox, snapshot);
	collector->answer.is_owed = collector->answer.is_answered = !is_final && source->config.is_interactive;

	/* A printed window is discarded at once, so that a late sample counts in the next one rather than in none. */
	if (!source->config.is_interactive && source->ops->discard) {
		collector->query.from_ns = collector->query.to_ns;
		source->ops->discard(source, &collector->query);
	}
}

/* It waits long for names and lines, as they cannot be added to the file later. */
static void save(struct collector *collector)
{
	if (!collector->save.is_owed)
		return;

	const struct query query = query_for_saving(&collector->query);
	bool is_final;
	struct snapshot *const snapshot =
		try_query(collector, &collector->save, &query, (struct span){ 0, collector->save_to_ns }, &is_final);

	collector->save.is_owed = !snapshot;
	if (snapshot)
		mailbox_hand_over(collector->mailbox, snapshot);
}

static uint64_t deadline_of(const struct pending_query *pending)
{
	if (!pending->is_owed || !pending->ready_ns)
		return NEVER;
	return MIN(now_ns() + RECHECK_NS, pending->is_answered ? NEVER : pending->ready_ns + pending->patience_ns);
}

static void *run(void *argument)
{
	struct collector *const collector = argument;
	struct source *const source = collector->source;

	while (take_requests(collector)) {
		bool has_finished = workers_finish(source->workers);

		has_finished |= annotation_cache_finish(dso_cache_annotations(source->profile->store.dsos));
		if (source->ops->advance(source, &collector->query, has_finished) && source->config.is_interactive &&
		    (!collector->answer.is_owed || collector->answer.is_answered))
			owe_answer(collector, SCREEN_PATIENCE_NS);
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
		                         .batch_patience_ns = BATCH_PATIENCE_NS };
	owe_answer(collector, SCREEN_PATIENCE_NS);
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
