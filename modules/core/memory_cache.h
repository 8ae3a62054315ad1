// What has been compiled, loaded or planned in this process.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "fork.h"

namespace wick::detail {

/// The bytes of everything that shapes a value.
class Key {
 public:
  Key() { bytes_.reserve(256); }

  template <class T>
  Key& add(const T& value) {
    return append(&value, 1);
  }

  template <class Range>
  Key& add_all(const Range& range) {
    return add(range.size()).append(range.data(), range.size());
  }

  const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  Key& append(const T* values, size_t count) {
    static_assert(std::has_unique_object_representations_v<T>);
    bytes_.append(reinterpret_cast<const char*>(values), count * sizeof(T));
    return *this;
  }

  std::string bytes_;
};

class Cache {
 public:
  /// Empties the process's caches.
  static void clear_all() {
    std::vector<Cache*> caches;
    {
      const ForkSafeLock<Cache> lock;
      for (Cache* cache = latest; cache != nullptr; cache = cache->earlier_) caches.push_back(cache);
    }
    for (Cache* cache : caches) cache->clear();
  }

 protected:
  ~Cache() = default;

  void enlist() {
    const ForkSafeLock<Cache> lock;
    earlier_ = std::exchange(latest, this);
  }

 private:
  virtual void clear() = 0;

  static constinit inline Cache* latest = nullptr;
  Cache* earlier_ = nullptr;
};

/// Threads may share one. When it is full, the value that has gone unused the longest makes way.
template <class T>
class MemoryCache final : public Cache {
 public:
  explicit MemoryCache(size_t capacity) : capacity_(capacity) {}

  /// The process's cache of Ts. It is never destroyed, as CUDA may have shut down by then.
  template <size_t capacity = 2048>
  static MemoryCache& shared() {
    static auto* const cache = [] {
      auto* const made = new MemoryCache(capacity);
      made->enlist();
      return made;
    }();
    return *cache;
  }

  /// `make` runs without the lock, so one slow compilation holds up no other thread.
  template <class Make>
  std::shared_ptr<T> get(const Key& key, const Make& make) {
    {
      const ForkSafeLock<Cache> lock;
      if (const auto found = entries_.find(key.bytes()); found != entries_.end()) return use(found->second);
    }
    const std::shared_ptr<T> made = make();
    std::shared_ptr<T> dropped;  // outlives the lock
    const ForkSafeLock<Cache> lock;
    if (entries_.size() >= capacity_) {
      const auto oldest =
          std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.last_use; });
      dropped = std::move(oldest->second.value);
      entries_.erase(oldest);
    }
    return use(entries_.try_emplace(key.bytes(), Entry{made, 0}).first->second);
  }

 private:
  struct Entry {
    std::shared_ptr<T> value;
    uint64_t last_use;
  };

  void clear() override {
    std::unordered_map<std::string, Entry> dropped;  // outlives the lock
    const ForkSafeLock<Cache> lock;
    dropped.swap(entries_);
  }

  std::shared_ptr<T> use(Entry& entry) {
    entry.last_use = ++clock_;
    return entry.value;
  }

  size_t capacity_;

  std::unordered_map<std::string, Entry> entries_;
  uint64_t clock_ = 0;
};

}  // namespace wick::detail
