// The files through which Python gives a host its job and takes the results. They hold
// words, of 32 bits unless a host asks for others.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

using Words = std::vector<uint32_t>;

template <class Word = uint32_t>
Word read_word(FILE *job) {
  Word word;
  if (fread(&word, sizeof word, 1, job) != 1) abort();
  return word;
}

// In a file, a list of words has their number first.
template <class Word = uint32_t>
std::vector<Word> read_words(FILE *job) {
  std::vector<Word> words(read_word<Word>(job));
  if (fread(words.data(), sizeof(Word), words.size(), job) != words.size()) abort();
  return words;
}

template <class Word = uint32_t>
void write_words(const std::vector<Word> &words, FILE *file) {
  const Word count = words.size();
  fwrite(&count, sizeof count, 1, file);
  fwrite(words.data(), sizeof count, count, file);
}
