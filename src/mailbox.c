#include "src/mailbox.h"

#include "src/base/thread.h"

bool mailbox_init(struct mailbox *mailbox, struct error *error)
{
	*mailbox = (struct mailbox){ .lock = PTHREAD_MUTEX_INITIALIZER, .request_fd = -1, .snapshot_fd = -1 };
	return wakeup_open(&mailbox->request_fd, error) && wakeup_open(&mailbox->snapshot_fd, error);
}

void mailbox_deinit(struct mailbox *mailbox)
{
	snapshot_destroy(mailbox->snapshot);
	close_fd(&mailbox->request_fd);
	close_fd(&mailbox->snapshot_fd);
	pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_request(struct mailbox *mailbox, uint32_t requests, const struct query *query)
{
	const uint32_t toggles = requests & REQUEST_TOGGLE_SAMPLING; /* two cancel each other */

	if (!requests)
		return;
	pthread_mutex_lock(&mailbox->lock);
	mailbox->requests = (mailbox->requests ^ toggles) | (requests & ~toggles);
	if (requests & REQUEST_QUERY)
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
	if (requests & REQUEST_QUERY)
		*query = mailbox->query;
	pthread_mutex_unlock(&mailbox->lock);
	return requests;
}

static struct snapshot *exchange(struct mailbox *mailbox, struct snapshot *snapshot)
{
	pthread_mutex_lock(&mailbox->lock);

	struct snapshot *const old = mailbox->snapshot;
	mailbox->snapshot = snapshot;
	pthread_mutex_unlock(&mailbox->lock);
	return old;
}

void mailbox_publish(struct mailbox *mailbox, struct snapshot *snapshot)
{
	snapshot_destroy(exchange(mailbox, snapshot));
	wakeup_signal(mailbox->snapshot_fd);
}

struct snapshot *mailbox_take_snapshot(struct mailbox *mailbox)
{
	wakeup_clear(mailbox->snapshot_fd);
	return exchange(mailbox, NULL);
}
