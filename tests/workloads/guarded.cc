/* Store::get waits for a std::mutex that Store::checkpoint holds. Without optimisation, the library's wrappers have
 * frames. */
#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>

struct Store {
#ifdef PADDING
	char padding[PADDING];
#endif
	std::mutex mutex;

	__attribute__((noinline)) void get()
	{
		const std::lock_guard<std::mutex> guard(mutex);
	}

	__attribute__((noinline)) void checkpoint()
	{
		const std::lock_guard<std::mutex> guard(mutex);

		std::this_thread::sleep_for(std::chrono::milliseconds(20));
	}
};

static Store store;

int main()
{
	std::thread([] {
		for (;; std::this_thread::sleep_for(std::chrono::milliseconds(3)))
			store.checkpoint();
	}).detach();
	std::puts("ready");
	std::fflush(stdout);
	for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1)))
		store.get();
}
