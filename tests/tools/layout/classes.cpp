// C++ types for test_layout_verb.py.
// NOLINTBEGIN(misc-non-private-member-variables-in-classes)

namespace geo
{
template <class T, int N> struct Vec {
    T v[N];
    static int instances;
};

struct Point {
    struct Id {
        short part, serial;
    } id;
    Vec<float, 3> at;
};
} // namespace geo

namespace ui
{
struct Point {
    int column, row;
};
} // namespace ui

struct Empty {
};

struct Base {
    Base()
    {
    }
    double weight;
    char mark;
};

// `count` lies in the padding at the end of Base.
struct Derived : Empty, Base {
    int count;
    char mark;
};

struct Shape {
    virtual int sides()
    {
        return 0;
    }
    int colour;
    int (Shape::*method)();
};

struct Diamond : virtual Base {
    int own;
};

using Triple = geo::Vec<double, 3>;

geo::Point point;
ui::Point cell;
Derived derived;
Shape shape;
Diamond diamond;
Triple triple;

int main()
{
}
// NOLINTEND(misc-non-private-member-variables-in-classes)
