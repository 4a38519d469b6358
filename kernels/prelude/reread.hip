// A word of shared memory that other threads of the block may change at any time. No order is implied.
#pragma once

template <class T> DEVICE T load_shared(const T* from) { return *(const volatile T*)from; }
template <class T> DEVICE void store_shared(T* to, T value) { *(volatile T*)to = value; }
