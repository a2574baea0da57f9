// Names that demanglers spell differently. Of each family, some members never run.
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace zoo {
struct Animal {
    virtual ~Animal() {}
    virtual int legs() const { return 4; }
};
struct Named {
    virtual std::string name() const { return "?"; }
};
struct Bird : Animal, Named {
    std::string name() const override { return "bird"; }
    bool operator<(const Bird &) const { return true; }
    bool operator>(const Bird &) const { return false; }
    explicit operator int() const { return 2; }
};
enum class Size { Small = 1, Large = 12 };

int feed(int n) { return n; }
int feed(double) { return 1; }
int feed(const char *, ...) { return 2; }
template <unsigned N> int count() { return N; }
template <Size S, int N> int cage(const char (&)[N]) { return int(S); }
template <class... T> int many(const T &...) { return sizeof...(T); }
template <class T> typename std::enable_if<std::is_integral<T>::value, int>::type twice(T n) {
    return [n] { return 2 * n; }();
}
} // namespace zoo

namespace {
int hidden(std::nullptr_t) { return 1; }
} // namespace

int main(int argc, char **) {
    using namespace zoo;
    Bird bird;
    Named &named = bird;
    std::map<std::string, std::vector<int>> groups;
    std::function<int(int)> add = [&](int n) { return n + feed(n) + feed("x", n); };
    groups[named.name()].push_back(add(count<3>()) + cage<Size::Large>("abc") + many() + many(1, 'c'));
    int sum = (bird < bird) + int(bird) + twice(argc) + hidden(nullptr);
    if (argc > 5)
        sum += feed(1.0) + count<4>() + cage<Size::Small>("abc") + many('c', 1) + (bird > bird) + twice(1L);
    return sum < 0;
}
