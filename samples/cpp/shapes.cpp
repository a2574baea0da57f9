// Names that are hard to parse and to shorten: templates, operators, lambdas, virtual calls.
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <vector>

namespace {

struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};

struct Square : Shape {
    long side;
    explicit Square(long side) : side(side) {}
    long area() const override { return side * side; }
};

struct Triangle : Shape {
    long side;
    explicit Triangle(long side) : side(side) {}
    long area() const override { return side * side / 2; }
};

} // namespace

namespace geometry {

struct Area {
    long value;
    bool operator<(const Area &other) const { return value < other.value; }
};

template <typename Key> struct Histogram {
    std::map<Key, int> counts;
    Histogram &operator<<(const Key &key) {
        counts[key]++;
        return *this;
    }
};

} // namespace geometry

int main() {
    std::vector<std::unique_ptr<Shape>> shapes;
    for (long i = 0; i < 100; i++) {
        shapes.push_back(std::make_unique<Square>(i * 37 % 101));
        shapes.push_back(std::make_unique<Triangle>(i * 53 % 101));
    }
    std::sort(shapes.begin(), shapes.end(), [](auto &a, auto &b) { return a->area() < b->area(); });

    geometry::Histogram<geometry::Area> histogram;
    for (auto &shape : shapes)
        histogram << geometry::Area{shape->area()};
    std::printf("%zu\n", histogram.counts.size());
}
