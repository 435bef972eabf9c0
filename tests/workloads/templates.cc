// templates SECONDS: all time goes to one member function, whose full name is far longer than a line.
#include "spin.h"

#include <map>
#include <string>
#include <vector>

namespace storage::engine
{
template <typename Key, typename Value> struct ConcurrentHashTable {
	OPAQUE static std::size_t find_free_slot(const Key &key, const Value &)
	{
		SPIN(200003);
		return key.size();
	}
};
} // namespace storage::engine

int main(int, char **argv)
{
	using Value = std::map<std::string, std::vector<std::string>>;

	say_ready();
	FOR_CPU_SECONDS(strtod(argv[1], nullptr))
		storage::engine::ConcurrentHashTable<std::string, Value>::find_free_slot({}, {});
}
