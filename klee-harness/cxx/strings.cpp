// Bitcode that was compiled without our flags leaves all of std::string to libstdc++.so.
#ifndef OPR_SANITIZED
#include <string>

template class std::basic_string<char>;
template std::string std::operator+(const char *, const std::string &);
template std::string std::operator+(char, const std::string &);
template std::string std::operator+(const std::string &, const std::string &);
#endif
