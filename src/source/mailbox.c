#include "src/source/mailbox.h"

#include "src/base/thread.h"

bool mailbox_init(struct mailbox *mailbox, struct error *error)
{
	*mailbox = (struct mailbox){ .lock = PTHREAD_MUTEX_INITIALIZER, .request_fd = -1, .snapshot_fd = -1 };
	return wakeup_open(&mailbox->request_fd, error) && wakeup_open(&mailbox->snapshot_fd, error);
}

void mailbox_deinit(struct mailbox *mailbox)
{
	snapshot_destroy(mailbox->snapshot);
	snapshot_destroy(mailbox->to_save);
	snapshot_destroy(mailbox->changes);
	choices_destroy(mailbox->choices);
	free(mailbox->refusal);
	vector_deinit(&mailbox->edits);
	close_fd(&mailbox->request_fd);
	close_fd(&mailbox->snapshot_fd);
	pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_request(struct mailbox *mailbox, uint32_t requests, const struct query *query)
{
	const uint32_t toggles = requests & REQUEST_TOGGLE_SAMPLING; /* two toggles cancel each other */

	if (!requests)
		return;
	pthread_mutex_lock(&mailbox->lock);
	mailbox->requests = (mailbox->requests ^ toggles) | (requests & ~toggles);
	if (requests & (REQUEST_QUERY | REQUEST_VIEWPORT))
		mailbox->query = *query;
	pthread_mutex_unlock(&mailbox->lock);
	wakeup_signal(mailbox->request_fd);
}

uint32_t mailbox_take_requests(struct mailbox *mailbox, struct query *query)
{
	wakeup_clear(mailbox->request_fd);
	pthread_mutex_lock(&mailbox->lock);

	const uint32_t requests = mailbox->requests;
	mailbox->requests = 0;
	if (requests & (REQUEST_QUERY | REQUEST_VIEWPORT))
		*query = mailbox->query;
	pthread_mutex_unlock(&mailbox->lock);
	return requests;
}

void mailbox_send_edit(struct mailbox *mailbox, const struct edit *edit)
{
	pthread_mutex_lock(&mailbox->lock);
	vector_push(&mailbox->edits, *edit);
	pthread_mutex_unlock(&mailbox->lock);
}

bool mailbox_take_edit(struct mailbox *mailbox, struct edit *edit)
{
	pthread_mutex_lock(&mailbox->lock);

	const bool any = mailbox->edits.count;
	if (any) {
		*edit = mailbox->edits.items[0];
		vector_splice(&mailbox->edits, 0, 1, NULL, 0);
	}
	pthread_mutex_unlock(&mailbox->lock);
	return any;
}

/* Stores a pointer in one of the mailbox's slots, under the lock, and evaluates to the slot's previous value. */
#define EXCHANGE(mailbox, slot, pointer)                                                                               \
	({                                                                                                             \
		pthread_mutex_lock(&(mailbox)->lock);                                                                  \
		__auto_type old = (mailbox)->slot;                                                                     \
		(mailbox)->slot = (pointer);                                                                           \
		pthread_mutex_unlock(&(mailbox)->lock);                                                                \
		old;                                                                                                   \
	})

void mailbox_publish(struct mailbox *mailbox, struct snapshot *snapshot)
{
	snapshot_destroy(EXCHANGE(mailbox, snapshot, snapshot));
	wakeup_signal(mailbox->snapshot_fd);
}

void mailbox_refuse(struct mailbox *mailbox, const char *reason)
{
	free(EXCHANGE(mailbox, refusal, estrdup(reason)));
	wakeup_signal(mailbox->snapshot_fd);
}

void mailbox_offer(struct mailbox *mailbox, struct choices *choices)
{
	choices_destroy(EXCHANGE(mailbox, choices, choices));
	wakeup_signal(mailbox->snapshot_fd);
}

struct snapshot *mailbox_take_snapshot(struct mailbox *mailbox)
{
	wakeup_clear(mailbox->snapshot_fd);
	return EXCHANGE(mailbox, snapshot, NULL);
}

char *mailbox_take_refusal(struct mailbox *mailbox)
{
	return EXCHANGE(mailbox, refusal, NULL);
}

struct choices *mailbox_take_choices(struct mailbox *mailbox)
{
	return EXCHANGE(mailbox, choices, NULL);
}

void mailbox_publish_to_save(struct mailbox *mailbox, struct snapshot *snapshot)
{
	snapshot_destroy(EXCHANGE(mailbox, to_save, snapshot));
	wakeup_signal(mailbox->snapshot_fd);
}

struct snapshot *mailbox_take_to_save(struct mailbox *mailbox)
{
	return EXCHANGE(mailbox, to_save, NULL);
}

void mailbox_publish_changes(struct mailbox *mailbox, struct snapshot *changes)
{
	snapshot_destroy(EXCHANGE(mailbox, changes, changes));
}

struct snapshot *mailbox_take_changes(struct mailbox *mailbox)
{
	return EXCHANGE(mailbox, changes, NULL);
}
