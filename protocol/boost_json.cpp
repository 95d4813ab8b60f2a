// Boost.JSON's compiled part, which the headers-only package leaves to its user.
#include <boost/json/src.hpp>
