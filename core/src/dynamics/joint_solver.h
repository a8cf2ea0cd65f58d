// The joints of one group, taken through the same passes as its contacts.
#pragma once

#include "dynamics/joint.h"
#include "dynamics/solver_kernels.h"

namespace splatcollide {

class JointSolver {
 public:
  // One side of a joint, and where the group keeps that body's motion.
  struct Side {
    JointEnd end;  // At the start of the slice.
    uint32_t slot = 0;
  };

  void Clear() { links_.clear(); }
  [[nodiscard]] bool empty() const { return links_.empty(); }
  void Add(Joint& joint, const Side& a, const Side& b, float motor_max);
  // As RunSolverPass.
  bool Run(SolverPass pass, const SolverContext& context);
  // Adds the substep's impulses to the readings, and breaks the joints that they overload.
  void EndSubstep(const SolverContext& context);

 private:
  class Link {
   public:
    Link(Joint& joint, const Side& a, const Side& b, float motor_max)
        : joint_(&joint), a_(a), b_(b), motor_max_(motor_max) {}

    [[nodiscard]] bool broken() const { return joint_->broken; }
    void Prepare(const SolverContext& context);
    // Finds the rows for where the bodies are now.
    void Measure(const SolverContext& context);
    void WarmStart(const SolverContext& context) const { Apply(context, Totals()); }
    bool Solve(const SolverContext& context, bool pushes);
    void EndSubstep(const SolverContext& context);
    void Store(const SolverContext& context) const;

   private:
    static constexpr size_t kMaxRows = Joint::kMaxLockedRows + 1;
    using Column = std::array<double, kMaxRows>;

    [[nodiscard]] Column Totals() const;
    void Apply(const SolverContext& context, const Column& impulses) const;
    void Factor(const SolverContext& context);
    // Multiplies the first `count` values by L^-T.
    void SolveUpper(size_t count, Column& values) const;
    [[nodiscard]] double MotorSpeed(const SolverContext& context) const;
    double SolveFreeRow(const SolverContext& context, double speed, bool pushes);

    Joint* joint_;
    Side a_;
    Side b_;
    float motor_max_;
    JointLimits limits_;
    bool acts_on_free_row_ = false;
    size_t locked_count_ = 0;
    size_t row_count_ = 0;  // With the free row, which comes last, if the joint acts on it.
    glm::dvec3 arm_a_{0};
    std::array<JointRow, kMaxRows> rows_;
    std::array<Column, kMaxRows> lower_triangle_{};
    Column masses_{};  // Of each row while those before it hold; 0 if they already decide it.
    double free_inverse_mass_ = 0;
    Column along_free_row_{};  // A unit impulse on it, with those that keep the locked rows still.
    Joint::Impulses impulses_;
  };

  MeteredVector<Link> links_;
  bool backwards_ = false;
};

}  // namespace splatcollide
